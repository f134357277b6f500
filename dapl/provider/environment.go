package provider

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"syscall"

	"github.com/kubedapl/kubedapl/dapl/internal/verbs"
)

func readEnvironment() (env verbs.Environment, err error) {
	const maxServiceLevel = 15
	err = errors.Join(
		readVariable(&env.PKey, "DAPL_IB_PKEY", math.MaxUint16),
		readVariable(&env.SL, "DAPL_IB_SL", maxServiceLevel),
		readVariable(&env.TOS, "DAPL_CM_TOS", math.MaxUint8),
	)
	return env, err
}

// readVariable takes zero for the default, as the stock providers do.
func readVariable[T uint8 | uint16](to **T, name string, maximum T) error {
	text := strings.TrimSpace(verbs.Getenv(name))
	if text == "" {
		return nil
	}
	value, err := strconv.ParseUint(text, 0, 64)
	if err != nil || value > uint64(maximum) {
		return fmt.Errorf("%s is %q; set it to a number from 0 to %d, or unset it: %w", name, text, maximum, syscall.EINVAL)
	}
	if value != 0 {
		*to = new(T(value))
	}
	return nil
}
