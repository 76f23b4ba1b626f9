# Azure Kubernetes Service. See docs/managed-clusters.md.
webhook:
  # Otherwise AKS adds to the namespaceSelector, which Argo CD takes back and Helm 4 reports as a conflict.
  annotations:
    admissions.enforcer/disabled: 'true'
  # What it would have added.
  namespaceSelector:
    matchExpressions:
      - { key: control-plane, operator: NotIn, values: ['true'] }
      - { key: kubernetes.azure.com/managedby, operator: NotIn, values: [aks] }
  # The namespaces and users that are left out here are left out for creations too.
  creations: true
  matchConditions:
    - name: not-aks
      expression: "!(request.userInfo.username in ['aksService', 'acsService', 'hcpService'])"
