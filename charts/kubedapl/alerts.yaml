groups:
- name: kubedapl
  rules:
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
