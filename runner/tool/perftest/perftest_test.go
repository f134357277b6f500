package perftest

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/kubedapl/kubedapl/internal/cause"
	"github.com/kubedapl/kubedapl/internal/testing/sysfstest"
	"github.com/kubedapl/kubedapl/node/sysfs"
	"github.com/kubedapl/kubedapl/runner/runnerapi"
)

// These tests give the tool a shell script for a program. e2e/model and the lab give it the real ones.

const bandwidth = ` #bytes     #iterations    BW peak[MB/sec]    BW average[MB/sec]   MsgRate[Mpps]
Conflicting CPU frequency values detected: 1200.000000 != 2400.000000. CPU Frequency is not max.
 65536      5000             1.00               1000.50		   0.016`

var server = netip.MustParseAddrPort("127.0.0.1:20000")

func install(t *testing.T, script string) {
	t.Helper()
	dir := t.TempDir()
	for _, program := range []string{"ib_write_bw", "ib_read_lat"} {
		if err := os.WriteFile(filepath.Join(dir, program), []byte("#!/bin/sh\n"+script), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
}

func prints(text string) string { return "cat <<'END'\n" + text + "\nEND\n" }

func roce() sysfstest.Files {
	files := sysfstest.Ethernet("eth1")
	for i, gid := range [][3]string{
		{"fe80::1", "RoCE v2", "eth1"}, {"::ffff:10.9.9.9", "RoCE v2", "eth1.100"}, {"fd00::1", "RoCE v2", "eth1"},
		{"::ffff:10.0.0.1", "IB/RoCE v1", "eth1"}, {"::ffff:10.0.0.1", "RoCE v2", "eth1"}, {"::ffff:10.1.0.1", "RoCE v2", "net1"},
	} {
		files[fmt.Sprint("gids/", i)], files[fmt.Sprint("gid_attrs/types/", i)], files[fmt.Sprint("gid_attrs/ndevs/", i)] = gid[0], gid[1], gid[2]
	}
	return files
}

// newTool returns a node with two PCIe switches. The first has two adapters and two GPUs, and the second a GPU that the container lacks.
func newTool(t *testing.T) *Tool {
	t.Helper()
	ib := sysfstest.IB().With(sysfstest.Files{"pkeys/0": "0x7fff", "pkeys/1": "0x8001"})
	tree := sysfstest.New(t,
		sysfstest.Device{Name: "ib0", Parent: "0000:00:01.0/0000:10:00.0", Ports: []sysfstest.Files{ib}},
		sysfstest.Device{Name: "ib1", Parent: "0000:00:01.0/0000:11:00.0", Ports: []sysfstest.Files{ib}},
		sysfstest.Device{Name: "roce0", Parent: "0000:00:03.0/0000:30:00.0", Ports: []sysfstest.Files{roce()}},
		sysfstest.Device{Name: "bare0", Parent: "0000:00:02.0/0000:20:00.0", Ports: []sysfstest.Files{sysfstest.Ethernet("eth2")}},
	)
	for netdev, index := range map[string]string{"eth1": "2", "eth1.100": "3", "net1": "4"} {
		tree.Write("sys/class/net/"+netdev+"/ifindex", index)
	}
	tree.Write("sys/class/net/ipoib1/pkey", "0x8001")
	tree.Write("sys/bus/pci/devices/.keep", "")
	for minor, path := range []string{"0000:00:03.0/0000:32:00.0", "0000:00:01.0/0000:12:00.0", "0000:00:01.0/0000:13:00.0", "0000:00:03.0/0000:31:00.0"} {
		address := filepath.Base(path)
		tree.Write("sys/devices/pci0000:00/"+path+"/numa_node", "0")
		tree.Write("proc/driver/nvidia/gpus/"+address+"/information", fmt.Sprint("Model: \t\t GPU\nDevice Minor: \t ", minor))
		if err := os.Symlink("../../../devices/pci0000:00/"+path, filepath.Join(tree.Root, "sys/bus/pci/devices", address)); err != nil {
			t.Fatal(err)
		}
		if minor < 3 {
			tree.Write(fmt.Sprint("dev/nvidia", minor), "")
		}
	}
	return &Tool{Root: sysfs.Dir(tree.Root)}
}

func newJob(device, params, args string) (runnerapi.Job, *strings.Builder) {
	log := new(strings.Builder)
	adapter := runnerapi.Adapter{Device: device, Port: 1, IAParams: device + " 1 " + params, PodIP: server.Addr()}
	return runnerapi.Job{Args: args, Adapter: adapter, Log: log}, log
}

func TestCommandLines(t *testing.T) {
	install(t, prints(bandwidth))
	tool := newTool(t)
	for _, c := range []struct{ device, netdev, params, args, want string }{
		{"ib0", "", "", "", ""},
		{"ib0", "", "pkey=0x8001 sl=3 tos=8", "", "--gid-index=0 --tclass=8 --sl=3 --pkey_index=1"},
		{"ib0", "ipoib1", "", "", "--pkey_index=1"},
		{"roce0", "", "cm=rdma tos=106", "", "--gid-index=4 --tclass=106"},
		{"roce0", "net1", "", "", "--gid-index=5"},
		{"roce0", "", "gid=2", "", "--gid-index=2"},
		{"ib0", "", "", "--use_cuda=3", "--use_cuda=3"},
		{"ib0", "", "", "--use_cuda", "--use_cuda_bus_id=0000:12:00.0"},
		{"ib1", "", "", "--use_cuda", "--use_cuda_bus_id=0000:13:00.0"},
		{"ib0", "", "", "--use_cuda", "--use_cuda_bus_id=0000:12:00.0"},
		{"roce0", "", "", "--use_cuda", "--gid-index=4 --use_cuda_bus_id=0000:32:00.0"},
	} {
		job, log := newJob(c.device, c.params, "ib_write_bw -q 2 "+c.args)
		job.Adapter.Interface = c.netdev
		_, err := tool.Run(t.Context(), job, server)
		want := strings.Fields(fmt.Sprintf("$ ib_write_bw --qp=2 --CPU-freq --ib-dev=%s --ib-port=1 --noPeak %s --port=20000 127.0.0.1", c.device, c.want))
		if got, _, _ := strings.Cut(log.String(), "\n"); got != strings.Join(want, " ") || err != nil {
			t.Errorf("%+v ran %q, %v", c, got, err)
		}
	}
}

func TestFigures(t *testing.T) {
	for _, c := range []struct {
		args, output string
		want         runnerapi.Measurement
	}{
		{"ib_write_bw", bandwidth, runnerapi.Measurement{BitsPerSecond: 8_392_802_304}},
		{"ib_write_bw -D 4", strings.ReplaceAll(bandwidth, "MB/", "MiB/"), runnerapi.Measurement{BitsPerSecond: 8_392_802_304}},
		{
			"ib_read_lat",
			" #bytes #iterations    t_min[usec]    t_max[usec]  t_typical[usec]    t_avg[usec]    t_stdev[usec]   99% percentile[usec]   99.9% percentile[usec] \n" +
				" 2       1000          1.00           9.00         2.50     \t       3.00     \t0.10\t\t4.00    \t\t8.00",
			runnerapi.Measurement{Latency: runnerapi.Latency{P50: 2500, P99: 4000, Max: 9000}},
		},
		{
			"ib_read_lat -D 1", " #bytes        #iterations       t_avg[usec]    tps average\n 2    1000    3.25    300000.00",
			runnerapi.Measurement{Latency: runnerapi.Latency{P50: 3250}},
		},
	} {
		install(t, prints(c.output))
		job, _ := newJob("ib0", "", c.args)
		if got, err := newTool(t).Run(t.Context(), job, server); got != c.want || err != nil {
			t.Errorf("%s: got %+v, %v; want %+v", c.args, got, err, c.want)
		}
	}
}

func TestFailures(t *testing.T) {
	const hangs = "exec sleep 600"
	fails := func(text string) string { return prints(text) + "exit 1" }
	for _, c := range []struct {
		device, args, script string
		stage                cause.Stage
		cause                cause.Cause
	}{
		{"ib0", "", fails(" Completion with error at client\n Failed status 12: wr_id 0 syndrom 0x81\n Failed to exchange data"), cause.StageTransfer, cause.Timeout},
		{"ib0", "", fails(" Failed status 4: wr_id 0 syndrom 0x51"), cause.StageTransfer, cause.Internal},
		{"ib0", "", fails("Couldn't allocate MR\nfailed to create mr"), cause.StageOpen, cause.Memlock},
		{"ib0", "--use_cuda", fails("Couldn't allocate MR with error=14"), cause.StageOpen, cause.GPUMemory},
		{"ib0", "--use_cuda", fails("ib_write_bw: unrecognized option '--use_cuda_bus_id=0'\n Parser function exited with Error"), cause.StageOpen, cause.GPUMemory},
		{"ib0", "", fails("Couldn't connect to 127.0.0.1:20000"), cause.StageConnect, cause.PodNetwork},
		{"ib0", "", fails(" Unable to read from socket/rdma_cm"), cause.StageExchange, cause.PodNetwork},
		{"roce0", "", fails("Failed to modify QP 17 to RTR"), cause.StageResolve, cause.Unreachable},
		{"ib0", "", fails("Failed to modify QP 17 to RTR"), cause.StageOpen, cause.Internal},
		{"ib0", "", prints(bandwidth) + "kill -SEGV $$", cause.StageOpen, cause.Internal},
		{"ib0", "", prints("all is well"), cause.StageOpen, cause.Internal},
		{"ib0", "-D 1", prints(strings.Replace(bandwidth, "5000", "0", 1)), cause.StageTransfer, cause.Timeout},
		{"ib0", "", hangs, cause.StageConnect, cause.PodNetwork},
		{"ib0", "", prints(" #bytes #iterations") + hangs, cause.StageTransfer, cause.Timeout},
		{"bare0", "", prints(bandwidth), cause.StageOpen, cause.NoAddress},
	} {
		install(t, c.script)
		timeout := time.Minute
		if strings.HasSuffix(c.script, hangs) {
			timeout = 3 * time.Second
		}
		ctx, cancel := context.WithTimeout(t.Context(), timeout)
		job, _ := newJob(c.device, "", "ib_write_bw "+c.args)
		_, err := newTool(t).Run(ctx, job, server)
		if failure, ok := errors.AsType[*runnerapi.Failure](err); !ok || failure.Stage != c.stage || failure.Cause != c.cause {
			t.Errorf("%q gave %#v, want %s at %s", c.script, err, c.cause, c.stage)
		}
		cancel()
	}
}

func TestServerMovesOnFromAPortInUse(t *testing.T) {
	install(t, `mkdir "$0.tried" && echo "Couldn't listen to port" && exit 1; echo "* Waiting for client to connect... *"; exec sleep 600`)
	job, log := newJob("ib0", "", "ib_write_bw")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var at netip.AddrPort
	_ = newTool(t).Serve(ctx, job, func(listening netip.AddrPort) { at = listening; cancel() }) // it was stopped
	commands := strings.Split(log.String(), "$ ")[1:]
	if port := fmt.Sprint("--port=", at.Port()); len(commands) != 2 || strings.Contains(commands[0], port) || !strings.Contains(commands[1], port) {
		t.Errorf("it listened on %v after %q", at, commands)
	}
}

func TestTheProgramRunsBesideItsAdapter(t *testing.T) {
	install(t, "grep Cpus_allowed_list /proc/self/status\n"+prints(bandwidth))
	var allowed unix.CPUSet
	if err := unix.SchedGetaffinity(0, &allowed); err != nil {
		t.Fatal(err)
	}
	cpu := 0
	for !allowed.IsSet(cpu) {
		cpu++
	}
	tree := sysfstest.New(t, sysfstest.Device{Name: "ib0", Parent: "0000:10:00.0", Ports: []sysfstest.Files{sysfstest.IB()}})
	tree.Write("sys/class/infiniband/ib0/device/numa_node", "1")
	tree.Write("sys/devices/system/node/node1/cpulist", strconv.Itoa(cpu))
	job, log := newJob("ib0", "", "ib_write_bw")
	_, err := (&Tool{Root: sysfs.Dir(tree.Root)}).Run(t.Context(), job, server)
	if want := fmt.Sprintf("Cpus_allowed_list: %d\n", cpu); err != nil || !strings.Contains(log.String(), want) {
		t.Errorf("got %v, and want %q in:\n%s", err, want, log)
	}
}

func TestARefusedDataConnectionIsARace(t *testing.T) {
	p := &process{err: errors.New("signal: segmentation fault")}
	p.output.WriteString("Failed to connect through RDMA CM.\nERRNO: Connection refused.\nFailed to handle RDMA CM event.\n")
	if failure, ok := errors.AsType[*runnerapi.Failure]((&end{iwarp: true}).judge(p)); !ok || !failure.Race || failure.Cause != cause.Refused {
		t.Errorf("got %#v", failure)
	}
}
