apiVersion: kubedapl.io/v1alpha1
kind: DaplTestReport
metadata:
  creationTimestamp: "2026-12-31T02:44:39Z"
  generation: 1
  labels:
    kubedapl.io/test: second
    kubedapl.io/test-uid: 5d37f3db-cf9b-4083-83d4-a797d28854c8
  name: second-5d37f3db-plan-2
  namespace: kubedapl
  ownerReferences:
  - apiVersion: kubedapl.io/v1alpha1
    blockOwnerDeletion: true
    controller: true
    kind: DaplTest
    name: second
    uid: 5d37f3db-cf9b-4083-83d4-a797d28854c8
  uid: e06c80bc-075b-4733-bb21-3a507b295fe9
plan: H4sIAAAAAAAA/6pWKkstKs7Mz1OyMtFRKkotSS0uUbIy1FEqyi/NSylWsoqOrlZKBIskKVkZ1cbG1nIBAgAA//8JnBNJNAAAAA==
