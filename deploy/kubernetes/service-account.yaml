apiVersion: v1
kind: ServiceAccount
metadata:
  name: trusted-context
automountServiceAccountToken: false
