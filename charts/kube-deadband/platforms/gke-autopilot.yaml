# GKE Autopilot. See docs/managed-clusters.md.
webhook:
  # Autopilot refuses rules that cover Nodes, PersistentVolumes, CertificateSigningRequests or TokenReviews, even by a
  # wildcard. Add your operators' kinds to this list: those that it lacks are not reviewed.
  resources:
    - apiGroups: ['']
      resources: [configmaps, endpoints, namespaces, persistentvolumeclaims, pods, serviceaccounts, services]
    - apiGroups: [apps]
      resources: [daemonsets, deployments, replicasets, statefulsets]
    - apiGroups: [batch]
      resources: [cronjobs, jobs]
    - apiGroups: [autoscaling]
      resources: [horizontalpodautoscalers]
    - apiGroups: [policy]
      resources: [poddisruptionbudgets]
    - apiGroups: [networking.k8s.io]
      resources: [ingresses, networkpolicies]
    - apiGroups: [gateway.networking.k8s.io]
      resources: [gateways, httproutes]
    - apiGroups: [rbac.authorization.k8s.io]
      resources: [clusterrolebindings, clusterroles, rolebindings, roles]
  # Creations are reviewed for the same resources, so no rule covers a TokenReview.
  creations: true
  nodes: false
  excludedNamespaces:
    - gke-gmp-system
    - gke-managed-cim
    - gke-managed-filestorecsi
    - gke-managed-system
    - gke-managed-volumepopulator

# The control plane of a private cluster reaches nodes only on 443 and 10250, unless a firewall rule is added.
ports:
  webhook: 10250

# Autopilot rewrites smaller requests, and limits that differ from them, on a cluster without bursting.
resources:
  requests: { cpu: 250m, memory: 512Mi }
  limits: { memory: 512Mi }
