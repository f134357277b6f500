package v1alpha1

// Pod annotations. Only AnnotationRDMA is required; lists are separated by commas.
const (
	// AnnotationRDMA asks for ports: a number, "all", or "external" when another plugin supplies the device.
	AnnotationRDMA = Group + "/rdma"
	// AnnotationPool names the pool that the ports come from.
	AnnotationPool = Group + "/pool"
	// AnnotationContainers lists the containers and sidecars that get ports and a dat.conf.
	AnnotationContainers = Group + "/containers"
	// AnnotationInterfaces lists the pod's own network interfaces, one dat.conf entry each.
	AnnotationInterfaces = Group + "/interfaces"
	// AnnotationProvider chooses the DAT library: auto, go, cma, scm or ucm.
	AnnotationProvider = Group + "/provider"
	// AnnotationAliases lists more names for the first dat.conf entry.
	AnnotationAliases = Group + "/aliases"
	// AnnotationDatConfPath moves the file from /etc/dat.conf.
	AnnotationDatConfPath = Group + "/dat-conf-path"
)

// DatConfVolume names the volume through which an annotated pod gets its dat.conf.
const DatConfVolume = "kubedapl-dat-conf"

// The variables that describe a container's healthy ports. Each has one item for each port, in the order
// of the rails and separated by commas. An item is empty if the port has no such thing.
const (
	// EnvPorts lists the ports, as in "mlx5_0:1,mlx5_1:1".
	EnvPorts = "KUBEDAPL_PORTS"
	// EnvNetdevs lists their network interfaces.
	EnvNetdevs = "KUBEDAPL_NETDEVS"
	// EnvAddresses lists their IP addresses.
	EnvAddresses = "KUBEDAPL_ADDRESSES"
)

// LabelRole marks the pods and ConfigMaps that the operator watches. It caches no others.
const LabelRole = Group + "/role"

// The values of LabelRole.
const (
	// RoleWorkload marks a pod that asked for RDMA through AnnotationRDMA.
	RoleWorkload = "workload"
	// RoleDatConf marks the ConfigMap that holds a workload's dat.conf.
	RoleDatConf = "dat-conf"
	// RoleRunner marks what the operator creates to run a DaplTest.
	RoleRunner = "runner"
	// RoleMonitor marks the pods of the monitor's agents.
	RoleMonitor = "monitor"
)
