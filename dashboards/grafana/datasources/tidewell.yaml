# Grafana fills in the two addresses from its environment. See docs/grafana.md.
apiVersion: 1
datasources:
  - name: Tidewell
    uid: tidewell
    type: yesoreyeram-infinity-datasource
    access: proxy
    url: ${GRAFANA_TIDEWELL_URL}
    jsonData:
      allowedHosts:
        - ${GRAFANA_TIDEWELL_URL}
  - name: Tidewell metrics
    uid: tidewell-metrics
    type: prometheus
    access: proxy
    url: ${GRAFANA_PROMETHEUS_URL}
    jsonData:
      timeInterval: 15s
