package provider

// LookupRate returns how many reads a second payonce may make for itself.
func (c *Client) LookupRate() float64 { return float64(c.pace.limiter.Limit()) }
