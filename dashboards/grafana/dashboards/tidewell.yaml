apiVersion: 1
providers:
  - name: Tidewell
    folder: Tidewell
    type: file
    options:
      path: /etc/grafana/provisioning/dashboards
