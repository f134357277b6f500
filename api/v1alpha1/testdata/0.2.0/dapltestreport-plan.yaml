apiVersion: kubedapl.io/v1alpha1
kind: DaplTestReport
metadata:
  creationTimestamp: "2026-12-31T02:44:09Z"
  generation: 1
  labels:
    kubedapl.io/test: second
    kubedapl.io/test-uid: 5d37f3db-cf9b-4083-83d4-a797d28854c8
  name: second-5d37f3db-plan
  namespace: kubedapl
  ownerReferences:
  - apiVersion: kubedapl.io/v1alpha1
    blockOwnerDeletion: true
    controller: true
    kind: DaplTest
    name: second
    uid: 5d37f3db-cf9b-4083-83d4-a797d28854c8
  uid: 908ab8ae-ba08-4b79-b792-a6839d5c2b02
plan: H4sIAAAAAAAA/8yTwY7bIBCG730KNGeQADvbXY59gGrlXXWlRj4QM2nQYrAAJ1tFfvcKO4mc9tge6ov9+zPz/8PgMxwxJhs8qJrC4LQHdYaUdcygQHL5wIRklXjlUtW14k/fgcIQggMFMXQIFA4h5a+YTyG+g8pxRAoDYkygKgpdDCmB2muXkIIZo86zGaeQMeUEansGr3sEBUftrNG51NTxRwIF7JW8EmZJRdg3wli2PYYxk8dEOmfRZ9K8kUfxJEnCeMRYZM2fHm60WeSVNnf0pSGS149XWuTmASZ6y7PT3pysyYe7QM8lkOCcsIHIcmPozRCsz4nUhLGTjv04oz4Rxq4tE5HuO2jeiKgE/yzXlk5n9N3PPw3lYijWFTeLw7pmQ2qYWgq9TQkNKD86RwE/Ojeaq57KAGPZ+jNk7IfieZlDMCUEUDB4tF15jh/IYVkASlBILuTL6NmGb2rO9/s9cs53XLBBAIWorVvmG7VPy8LrUfGYDR5BAeZD+dZZ//7F5vSM8QW74A0oueGXa96Wv0ok/7tE1b9O1NI50d1/VF4IuE15y9vVCStQrqD4HVYrKNupnSjEMHpT9PYMem5xB0pOLV20nDW/aT5rMbXt9OlXAAAA//8mNAH2YAQAAA==
