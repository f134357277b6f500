apiVersion: kubedapl.io/v1alpha1
kind: DaplTestReport
metadata:
  creationTimestamp: "2026-12-31T02:44:49Z"
  generation: 1
  labels:
    kubedapl.io/test: second
    kubedapl.io/test-uid: 5d37f3db-cf9b-4083-83d4-a797d28854c8
  name: second-5d37f3db-plan-3
  namespace: kubedapl
  ownerReferences:
  - apiVersion: kubedapl.io/v1alpha1
    blockOwnerDeletion: true
    controller: true
    kind: DaplTest
    name: second
    uid: 5d37f3db-cf9b-4083-83d4-a797d28854c8
  uid: 4cea3351-2c22-4293-8e67-cb93021dbdac
plan: H4sIAAAAAAAA/6pWKkstKs7Mz1OyMtFRKkotSS0uUbIy0lEqyi/NSylWsoqOrlZKVLIy1FFKUrIyqI2NreUCBAAA//8aGHpANAAAAA==
