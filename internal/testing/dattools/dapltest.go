package dattools

import (
	"regexp"
	"strings"
	"testing"

	"github.com/kubedapl/kubedapl/dapltest/args"
	"github.com/kubedapl/kubedapl/dapltest/stock"
)

// Dapltest runs each line of arguments against one server on our library, and then ends that with mode Q.
func Dapltest(t *testing.T, server, client End, lines ...string) {
	t.Helper()
	serving := server.Start(t, server.Dapltest, "-T", "S", "-D", server.IA)
	if err := serving.AwaitOutput(stock.Ready); err != nil {
		t.Fatal(err)
	}
	for _, line := range append(lines[:len(lines):len(lines)], "-T Q") {
		words := strings.Fields(line)
		words = append([]string{words[0], words[1], "-s", server.Addr, "-D", client.IA}, words[2:]...)
		command, err := args.Parse(words)
		if err != nil {
			t.Fatal(err)
		}
		_, err = stock.Retry(stock.ErrEarlyDisconnect, func() (stock.Figures, error) {
			return stock.Judge(command, client.run(t, append([]string{client.Dapltest}, words...)...))
		})
		if err != nil {
			t.Fatalf("%s: %v", line, err)
		}
	}
	if err := serving.Wait(); err != nil {
		t.Fatalf("the server: %v", err)
	}
	if err := stock.JudgeServer(serving.Output()); err != nil {
		t.Errorf("the server: %v", err)
	}
	if strings.Contains(serving.Output(), "IA_IN_USE") { // which the judge forgives a stock provider
		t.Errorf("the library held an object after the server had freed its own:\n%s", serving.Output())
	}
}

// Limits runs mode L, which must make twenty of each kind of object.
func Limits(t *testing.T, end End) {
	t.Helper()
	for _, kind := range []string{"ia", "pz", "cno", "evd", "ep", "rsp", "psp", "lmr"} {
		output := end.run(t, end.Dapltest, "-T", "L", "-D", end.IA, "-m", "20", "limit_"+kind)
		judge(t, "test of limit_"+kind, output)
		if !regexp.MustCompile(`: +20\n`).MatchString(output) {
			t.Errorf("limit_%s did not reach 20", kind)
		}
	}
}
