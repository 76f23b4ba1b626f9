# Ends one operator's hot loops that only put a new time in a status. Name that operator's user.
# Cost: a held write gets a 200 and is not stored. The stored time can then be 2 s older than the last one that was
# sent, and stays so until the operator writes again. An operator that reads the time back may act on the old one.
apiVersion: deadband.dev/v1alpha1
kind: ClusterLoopPolicy
metadata:
  name: hold-status-times
spec:
  match:
    users: ['system:serviceaccount:shop:widget-operator']
  churn:
    action: Hold
    # An id in a message is held only where a path names the field, and may be news, such as a revision:
    # paths: [/status, /status/conditions/*/message]
    # timers: Pass
