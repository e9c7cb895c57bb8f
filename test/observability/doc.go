// Package observability tests the metrics, alerts, dashboard and traces against
// a running payonce.
package observability
