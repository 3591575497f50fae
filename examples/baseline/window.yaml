# Clusters labelled maintenance=nightly take changes from 02:00 to 04:00, Monday to Friday.
# A window has no namespace. It holds changes to every policy on the clusters that it selects.
apiVersion: policy-propagator.io/v1alpha1
kind: MaintenanceWindow
metadata:
  name: nightly
spec:
  clusterSelector: { matchLabels: { maintenance: nightly } }
  schedule: '0 2 * * 1-5'
  duration: 2h
  timeZone: Europe/Dublin
