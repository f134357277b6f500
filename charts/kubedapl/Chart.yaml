apiVersion: v2
name: kubedapl
description: RDMA for Kubernetes pods, and proof that the fabric works
type: application
version: 0.2.0
appVersion: "0.2.0"
kubeVersion: ">=1.30.0-0"
keywords: [rdma, infiniband, roce, iwarp, udapl, hpc]
annotations:
  artifacthub.io/license: Apache-2.0
