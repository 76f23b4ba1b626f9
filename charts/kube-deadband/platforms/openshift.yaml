# OpenShift. See docs/managed-clusters.md.

# The restricted-v2 constraints assign each namespace its own ids, and refuse a pod that asks for others.
podSecurityContext:
  runAsUser: null
  runAsGroup: null

webhook:
  # The chart leaves out OpenShift's own reviews of tokens and access, as it does those of Kubernetes.
  creations: true
  excludedNamespaces: [openshift]
  matchConditions:
    # A label selector cannot match a prefix.
    - name: not-in-openshift
      expression: "!has(request.namespace) || !request.namespace.startsWith('openshift-')"
    # Tokens are to stay out of the webhook as Secrets do, and a login must not wait for it.
    - name: not-a-login
      expression: request.resource.group != 'oauth.openshift.io'
