// Package deploy tests the Helm chart and the examples: against a real API
// server, and by running the rendered pods as processes.
package deploy
