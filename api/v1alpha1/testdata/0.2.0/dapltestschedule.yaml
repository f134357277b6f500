apiVersion: kubedapl.io/v1alpha1
kind: DaplTestSchedule
metadata:
  annotations:
    kubectl.kubernetes.io/last-applied-configuration: |
      {"apiVersion":"kubedapl.io/v1alpha1","kind":"DaplTestSchedule","metadata":{"annotations":{},"name":"nightly","namespace":"kubedapl"},"spec":{"jobTemplate":{"spec":{"busyNodes":"Skip"}},"schedule":"0 3 * * *","startingDeadlineSeconds":7200,"timeZone":"Europe/Berlin"}}
  creationTimestamp: "2026-12-31T02:47:03Z"
  generation: 1
  name: nightly
  namespace: kubedapl
  uid: fdd4b2c0-b1a9-4881-9b90-89fb1ee78772
spec:
  concurrencyPolicy: Allow
  failedJobsHistoryLimit: 1
  jobTemplate:
    spec:
      busyNodes: Skip
      network: Auto
      onFault: Report
      provider: go
      rails: Same
      recordVerdicts: true
  schedule: 0 3 * * *
  startingDeadlineSeconds: 7200
  successfulJobsHistoryLimit: 3
  suspend: true
  timeZone: Europe/Berlin
