/** Each with what `validate` says of it. Prometheus refuses them all. */
export const BROKEN_QUERIES: [query: string, fault: string][] = [
  ['sum(errors{instance_name=~"${instances}"}', "ends too soon"],
  ['errors{instance_name=~"${instances}}', "ends too soon"],
  ["errors{instance_name=~${instances}}", "character 23"],
  ["errors{job=web}", "character 12"],
  ['errors{job=="web"}', "goes wrong"],
  ["errors{job=“web”}", "character 12"],
  ["errors /", "ends too soon"],
  ["errors requests", '"requests"'],
  ["rat(errors[2m])", "goes wrong"],
  ["rate(errors[2 minutes])", "goes wrong"],
  ["rate(errors[$__rate_interval])", "$__rate_interval"],
  ["sum by instance_name (errors)", "goes wrong"],
  ["fetch gce_instance | metric 'compute.googleapis.com/instance/cpu/utilization'", "gce_instance"],
  ["sum(rate(errors))", "rate needs a range"],
  ['quantile_over_time(0.9, latency{job="web"})', "quantile_over_time needs a range"],
  ['errors{path=~"a\\.b"}', "double the backslash"],
];

/** Prometheus takes them all. */
export const SOUND_QUERIES = [
  "1",
  'errors{instance_name=~"${instances}",} # a comment (',
  'errors{path=~`a\\.b`, host=~\'a\\\\.b\', note="\\"\\x41\\u00e9"}',
  "SUM(rate(errors[1h30m] offset 5m)) BY (instance_name) > bool 1e-3",
  "max_over_time(rate(errors[2m])[10m:1m])",
  "rate((errors[2m]))",
  "histogram_quantile(0.99, sum by (le, instance_name) (rate(latency_bucket[2m])))",
  "errors / on (instance_id) group_left (instance_name) up unless -Inf < job:errors:rate5m",
  'clamp_min(label_replace(up, "instance_name", "$1", "instance", "(.*):.*"), 0.001)',
];
