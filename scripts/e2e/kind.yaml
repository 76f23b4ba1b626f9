# The chart spreads its replicas, so with two workers a forwarded review crosses nodes.
apiVersion: kind.x-k8s.io/v1alpha4
kind: Cluster
nodes:
  - role: control-plane
  - role: worker
  - role: worker
