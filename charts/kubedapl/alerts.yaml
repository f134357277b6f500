groups:
- name: kubedapl
  rules:
  - alert: KubedaplOperatorAbsent
    expr: absent(leader_election_master_status{name="kubedapl-operator"} == 1)
    for: 5m
    labels: {severity: critical}
    annotations:
      summary: No kubedapl operator is leading. Tests do not run, and with no replica up, annotated pods are refused.
      description: Look at Deployment kubedapl-operator, and check that its metrics are scraped.
  - alert: KubedaplDevicePluginAbsent
    expr: kubedapl_node_plugin_stale == 1 or absent(kubedapl_port_healthy)
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: "The device plugin of {{ or $labels.node \"every node\" }} is not reporting, so nothing is known of its ports."
      description: Look at DaemonSet kubedapl-device-plugin, and check that its metrics are scraped.
  - alert: RDMAPortUnhealthy
    expr: kubedapl_port_healthy == 0
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: "{{ $labels.device }} port {{ $labels.port }} of {{ $labels.node }} is kept from new pods."
      description: "kubectl describe rdmanode {{ $labels.node }} gives the reason."
  - alert: RDMAPortUnhealthyInUse
    expr: kubedapl_port_healthy == 0 and kubedapl_port_holders > 0
    for: 1m
    labels: {severity: critical}
    annotations:
      summary: "Running pods hold the unhealthy {{ $labels.device }} port {{ $labels.port }} of {{ $labels.node }}."
      description: "status.grants of RDMANode {{ $labels.node }} names them."
  - alert: RDMAPortFlapping
    expr: increase(kubedapl_port_errors_total{counter=~"carrier_down_count|link_downed"}[1h]) > 2.5
    labels: {severity: warning}
    annotations:
      summary: "{{ $labels.device }} port {{ $labels.port }} of {{ $labels.node }} went down three times or more within an hour."
      description: Check its cable and transceivers.
  - alert: RDMAPortErrors
    expr: increase(kubedapl_port_errors_total{counter=~"link_error_recovery|local_link_integrity_errors|port_rcv_errors|rx_crc_errors|symbol_error"}[5m]) > 0
    for: 30m
    labels: {severity: warning}
    annotations:
      summary: "{{ $labels.counter }} has risen for half an hour on {{ $labels.device }} port {{ $labels.port }} of {{ $labels.node }}."
      description: Run a DaplTest on the node, and check the port's cable.
  - alert: RDMAPortRetransmitting
    expr: >-
      max without (counter) (rate(kubedapl_port_driver_counter_total{counter=~"Nak Sequence Error|Nak Sequence Error Implied|RTO|RetransSegs|completer_retry_err|dup_req|duplicate_request|implied_nak_seq_err|ip4RetransSegs|ip6RetransSegs|local_ack_timeout_err|max_retry_exceeded|missing_resp|oos_drop_count|out_of_seq_request|out_of_sequence|packet_seq_err|rcvd_seq_err|req_rx_impl_nak_seq_err|req_rx_pkt_seq_err|req_transport_retries_exceeded|req_tx_retry_excd_err|resp_rx_dup_request|resp_rx_outouf_seq|resp_tx_pkt_seq_err|retry_exceeded_err|roce_adp_retrans|rq_num_dup|rq_num_oos|seq_err_naks_rcvd|sq_num_oos|sq_num_to|sq_num_tree|tcpRetransSegs|to_retransmits|tx_rdma_ack_timeout|tx_rdma_retx_pkts"}[5m])) > 1
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: "{{ $labels.device }} port {{ $labels.port }} of {{ $labels.node }} has seen packets resent for 15 minutes."
      description: "The loss may be at either end or between them. kubectl dapl run --node {{ $labels.node }} locates it."
  - alert: RDMAPortWarning
    expr: kubedapl_port_warning == 1
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: "{{ $labels.reason }} will hold back {{ $labels.device }} port {{ $labels.port }} of {{ $labels.node }}."
      description: "kubectl dapl ports {{ $labels.node }} gives the figures and the remedy."
  - alert: RDMAPortSlow
    expr: kubedapl_port_rate_bits_per_second < on (pool, model) group_left () quantile by (pool, model) (0.5, kubedapl_port_rate_bits_per_second)
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: "{{ $labels.device }} port {{ $labels.port }} of {{ $labels.node }} has a lower rate than most of its model in pool {{ $labels.pool }}."
      description: The link may have trained at a lower width or speed. Reseat its cable.
  - alert: RDMAPortFaulty
    expr: kubedapl_monitor_port_state{state="Faulty"} == 1
    labels: {severity: critical}
    annotations:
      summary: "The monitor has confirmed a fault of {{ $labels.device }} port {{ $labels.port }} of {{ $labels.node }}."
      description: kubectl dapl status says what it is, and whether the port is withheld.
  - alert: RDMAFabricFault
    expr: kubedapl_monitor_wide_faults > 0
    labels: {severity: critical}
    annotations:
      summary: "A rail, a group of nodes or a path of pool {{ $labels.pool }} loses probes. No port is withheld for that."
      description: kubectl dapl status says which.
  - alert: RDMAPortUnmonitored
    expr: kubedapl_monitor_port_state{state="Unknown"} == 1
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: "The monitor has had no evidence of {{ $labels.device }} port {{ $labels.port }} of {{ $labels.node }} for 15 minutes."
      description: kubectl dapl status gives the reason.
  - alert: DaplTestScheduleFailing
    expr: >-
      max by (namespace, schedule) (kubedapl_schedule_last_failure_timestamp_seconds)
      unless max by (namespace, schedule) (kubedapl_schedule_last_success_timestamp_seconds)
      > max by (namespace, schedule) (kubedapl_schedule_last_failure_timestamp_seconds)
    labels: {severity: warning}
    annotations:
      summary: "The latest test of schedule {{ $labels.namespace }}/{{ $labels.schedule }} did not pass."
      description: "kubectl get dapltests -n {{ $labels.namespace }} -l kubedapl.io/schedule={{ $labels.schedule }} -o wide gives the verdict."
  - alert: DaplTestScheduleStalled
    expr: time() - max by (namespace, schedule) (kubedapl_schedule_next_test_timestamp_seconds) > 3600
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: "A test of schedule {{ $labels.namespace }}/{{ $labels.schedule }} is more than an hour overdue."
      description: "kubectl describe dapltestschedule -n {{ $labels.namespace }} {{ $labels.schedule }} gives the reason."
