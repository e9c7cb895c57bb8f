package config

import "time"

// Breaker says when a provider counts as down.
type Breaker struct {
	// Failures is how many new payouts in a row must get no usable answer.
	Failures int `yaml:"failures"`
	// Cooldown is the wait before the first trial payout. It doubles with each.
	Cooldown time.Duration `yaml:"cooldown"`
}

var defaultBreaker = Breaker{Failures: 10, Cooldown: 5 * time.Second}

func (b *Breaker) check(c *checker, key string) {
	if b.Failures < 1 {
		c.Problem(key+".failures", "must be at least 1; the default is %d", defaultBreaker.Failures)
	}
	c.positive(key+".cooldown", b.Cooldown)
}
