package dapl

import "fmt"

// A Code is the type field of a DAT return value. Codes are errors, so that
// errors.Is(err, dapl.InvalidState) works.
type Code uint32

// DAT return types, with their values in the C API.
const (
	Aborted               Code = 0x00010000
	QualifierInUse        Code = 0x00020000
	InsufficientResources Code = 0x00030000
	InternalError         Code = 0x00040000
	InvalidHandle         Code = 0x00050000
	InvalidParameter      Code = 0x00060000
	InvalidState          Code = 0x00070000
	LengthError           Code = 0x00080000
	ProviderNotFound      Code = 0x000a0000
	PrivilegesViolation   Code = 0x000b0000
	ProtectionViolation   Code = 0x000c0000
	QueueFull             Code = 0x000e0000
	TimeoutExpired        Code = 0x000f0000
	InvalidAddress        Code = 0x00120000
	NotImplemented        Code = 0x3fff0000
)

var codeNames = map[Code]string{
	Aborted:               "DAT_ABORT",
	QualifierInUse:        "DAT_CONN_QUAL_IN_USE",
	InsufficientResources: "DAT_INSUFFICIENT_RESOURCES",
	InternalError:         "DAT_INTERNAL_ERROR",
	InvalidHandle:         "DAT_INVALID_HANDLE",
	InvalidParameter:      "DAT_INVALID_PARAMETER",
	InvalidState:          "DAT_INVALID_STATE",
	LengthError:           "DAT_LENGTH_ERROR",
	ProviderNotFound:      "DAT_PROVIDER_NOT_FOUND",
	PrivilegesViolation:   "DAT_PRIVILEGES_VIOLATION",
	ProtectionViolation:   "DAT_PROTECTION_VIOLATION",
	QueueFull:             "DAT_QUEUE_FULL",
	TimeoutExpired:        "DAT_TIMEOUT_EXPIRED",
	InvalidAddress:        "DAT_INVALID_ADDRESS",
	NotImplemented:        "DAT_NOT_IMPLEMENTED",
}

// Error returns the code's name in the C API.
func (c Code) Error() string { return nameOf(codeNames, c) }

// nameOf returns a constant's name, or the number of a value that has no name.
func nameOf[K ~uint8 | ~uint32](names map[K]string, k K) string {
	if name, ok := names[k]; ok {
		return name
	}
	return fmt.Sprintf("%#x", uint32(k))
}
