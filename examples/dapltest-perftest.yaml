# Measures every port with perftest's ib_write_bw. Leave out -d, -x and the
# server: the operator chooses those.
apiVersion: kubedapl.io/v1alpha1
kind: DaplTest
metadata:
  name: perftest
spec:
  pool: roce
  tests:
  # Timed, on several queue pairs and with 32 MiB in flight, so it is held to the link's rate.
  - name: write
    tool: perftest
    args: ib_write_bw -s 65536 -q 4 -D 4
