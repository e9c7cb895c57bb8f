package main

// The image holds nothing but the binary. These copies are used only where the
// system has none of its own.
import (
	_ "time/tzdata" // for policies that name a time zone

	_ "golang.org/x/crypto/x509roots/fallback" // for the providers' certificates
)
