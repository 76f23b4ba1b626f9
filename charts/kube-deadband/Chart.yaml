apiVersion: v2
name: kube-deadband
description: An admission webhook that stops Kubernetes controllers from looping, and names the culprit
type: application
version: 0.1.0
appVersion: 0.1.0
keywords: [admission, webhook, operator, reconcile]
