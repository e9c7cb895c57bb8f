package profile

import (
	"github.com/payonce/payonce/internal/provider/fields"
	"github.com/payonce/payonce/internal/strictyaml"
	"slices"
)

type checker struct {
	*strictyaml.Doc
	spec *Spec
}

func (c checker) profile() {
	if c.spec.Version != Version {
		c.Problem("version", "this payonce reads profiles of version %d only; write version: %[1]d", Version)
	}
}

func namesOneField(path fields.Path) bool {
	return len(path) > 0 && !slices.Contains(path, fields.Every)
}
