# For promtool test rules. Each case lists every alert that fires, so the series that are named "fine" must raise none.
rule_files: [../kubedapl/alerts.yaml]
tests:
- name: nothing is scraped
  interval: 1m
  promql_expr_test:
  - expr: &firing count by (alertname, node, schedule) (ALERTS{alertstate="firing"})
    eval_time: 10m
    exp_samples:
    - {labels: '{alertname="KubedaplOperatorAbsent"}', value: 1}
    - {labels: '{alertname="KubedaplDevicePluginAbsent"}', value: 1}

- name: no replica leads, and one plugin is silent
  interval: 1m
  input_series:
  - {series: 'leader_election_master_status{name="kubedapl-operator"}', values: 1+0x10 0+0x20}
  - {series: 'leader_election_master_status{name="another-program"}', values: 1+0x30}
  - {series: 'kubedapl_port_healthy{node="fine"}', values: 1+0x30}
  - {series: 'kubedapl_node_plugin_stale{node="fine"}', values: 0+0x30}
  - {series: 'kubedapl_node_plugin_stale{node="silent"}', values: 0+0x10 1+0x20}
  promql_expr_test:
  - {expr: *firing, eval_time: 13m, exp_samples: []}
  - expr: *firing
    eval_time: 20m
    exp_samples:
    - {labels: '{alertname="KubedaplOperatorAbsent"}', value: 1}
    - {labels: '{alertname="KubedaplDevicePluginAbsent", node="silent"}', value: 1}

- name: ports
  interval: 1m
  input_series:
  - &leader {series: 'leader_election_master_status{name="kubedapl-operator"}', values: 1+0x120}
  - &healthy {series: 'kubedapl_port_healthy{node="fine"}', values: 1+0x120}
  - {series: 'kubedapl_port_holders{node="fine"}', values: 2+0x60}
  - {series: 'kubedapl_port_healthy{node="idle"}', values: 0+0x60}
  - {series: 'kubedapl_port_holders{node="idle"}', values: 0+0x60}
  - {series: 'kubedapl_port_healthy{node="held"}', values: 0+0x60}
  - {series: 'kubedapl_port_holders{node="held"}', values: 1+0x60}
  - {series: 'kubedapl_port_errors_total{node="fine", counter="link_downed"}', values: 5+0x20 6+0x10 7+0x30}
  - {series: 'kubedapl_port_errors_total{node="flapping", counter="link_downed"}', values: 5+0x20 6+0x10 7+0x10 8+0x20}
  - {series: 'kubedapl_port_errors_total{node="fine", counter="symbol_error"}', values: 0+0x40 90+0x20}
  - {series: 'kubedapl_port_errors_total{node="noisy", counter="symbol_error"}', values: 0+1x60}
  - {series: 'kubedapl_port_driver_counter_total{node="fine", counter="packet_seq_err"}', values: 0+5x60}
  - {series: 'kubedapl_port_driver_counter_total{node="fine", counter="rx_write_requests"}', values: 0+90000x60}
  - {series: 'kubedapl_port_driver_counter_total{node="lossy", counter="packet_seq_err"}', values: 0+600x60}
  - {series: 'kubedapl_port_driver_counter_total{node="lossy", counter="roce_adp_retrans"}', values: 0+900x60}
  - {series: 'kubedapl_port_warning{node="narrow", reason="PCIe"}', values: 1+0x60}
  - {series: 'kubedapl_port_rate_bits_per_second{node="fine", port="1", pool="ib", model="a"}', values: 400+0x60}
  - {series: 'kubedapl_port_rate_bits_per_second{node="fine", port="2", pool="ib", model="a"}', values: 400+0x60}
  - {series: 'kubedapl_port_rate_bits_per_second{node="fine", port="3", pool="ib", model="b"}', values: 100+0x60}
  - {series: 'kubedapl_port_rate_bits_per_second{node="slow", port="1", pool="ib", model="a"}', values: 200+0x60}
  promql_expr_test:
  - expr: *firing
    eval_time: 60m
    exp_samples:
    - {labels: '{alertname="RDMAPortUnhealthy", node="idle"}', value: 1}
    - {labels: '{alertname="RDMAPortUnhealthy", node="held"}', value: 1}
    - {labels: '{alertname="RDMAPortUnhealthyInUse", node="held"}', value: 1}
    - {labels: '{alertname="RDMAPortFlapping", node="flapping"}', value: 1}
    - {labels: '{alertname="RDMAPortErrors", node="noisy"}', value: 1}
    - {labels: '{alertname="RDMAPortRetransmitting", node="lossy"}', value: 1}
    - {labels: '{alertname="RDMAPortWarning", node="narrow"}', value: 1}
    - {labels: '{alertname="RDMAPortSlow", node="slow"}', value: 1}

- name: schedules
  interval: 1m
  input_series:
  - *leader
  - *healthy
  - {series: 'kubedapl_schedule_last_failure_timestamp_seconds{namespace="a", schedule="fine"}', values: 100+0x120}
  - {series: 'kubedapl_schedule_last_success_timestamp_seconds{namespace="a", schedule="fine"}', values: 200+0x120}
  - {series: 'kubedapl_schedule_next_test_timestamp_seconds{namespace="a", schedule="fine"}', values: 7000+0x120}
  - {series: 'kubedapl_schedule_last_failure_timestamp_seconds{namespace="a", schedule="broke"}', values: 200+0x120}
  - {series: 'kubedapl_schedule_last_success_timestamp_seconds{namespace="a", schedule="broke"}', values: 100+0x120}
  - {series: 'kubedapl_schedule_last_failure_timestamp_seconds{namespace="a", schedule="never"}', values: 200+0x120}
  - {series: 'kubedapl_schedule_next_test_timestamp_seconds{namespace="a", schedule="late"}', values: 600+0x120}
  promql_expr_test:
  - expr: *firing
    eval_time: 120m
    exp_samples:
    - {labels: '{alertname="DaplTestScheduleFailing", schedule="broke"}', value: 1}
    - {labels: '{alertname="DaplTestScheduleFailing", schedule="never"}', value: 1}
    - {labels: '{alertname="DaplTestScheduleStalled", schedule="late"}', value: 1}

- name: the monitor
  interval: 1m
  input_series:
  - *leader
  - *healthy
  - {series: 'kubedapl_monitor_port_state{node="fine", state="Healthy"}', values: 1+0x30}
  - {series: 'kubedapl_monitor_port_state{node="faulty", state="Faulty"}', values: 1+0x30}
  - {series: 'kubedapl_monitor_port_state{node="unknown", state="Unknown"}', values: 1+0x30}
  - {series: 'kubedapl_monitor_wide_faults{pool="ib"}', values: 0+0x10 1+0x20}
  promql_expr_test:
  - expr: *firing
    eval_time: 1m
    exp_samples:
    - {labels: '{alertname="RDMAPortFaulty", node="faulty"}', value: 1}
  - expr: *firing
    eval_time: 20m
    exp_samples:
    - {labels: '{alertname="RDMAPortFaulty", node="faulty"}', value: 1}
    - {labels: '{alertname="RDMAPortUnmonitored", node="unknown"}', value: 1}
    - {labels: '{alertname="RDMAFabricFault"}', value: 1}
