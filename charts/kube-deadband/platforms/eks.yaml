# Amazon EKS. See docs/managed-clusters.md.
webhook:
  # The namespaces and users that are left out here are left out for creations too.
  creations: true
  matchConditions:
    - name: not-eks
      expression: >-
        !request.userInfo.username.startsWith('eks:') &&
        !request.userInfo.username.contains(':assumed-role/AWSServiceRoleForAmazonEKS/')

# Set this with an overlay network, such as Calico's or Cilium's, whose pod addresses the control plane cannot reach.
hostNetwork: false
