//go:build !race

package iwarp

func syncForRaceDetector() {}
