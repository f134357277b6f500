package cabi

// #include "cabi.h"
import "C"

import (
	"cmp"
	"math"
	"unsafe"

	"github.com/kubedapl/kubedapl/dapl"
	"github.com/kubedapl/kubedapl/dapl/internal/direct"
)

type pz struct {
	header
	*dapl.PZ
}

func (z *pz) unwrap() *dapl.PZ { return z.PZ }

//export daplgo_pz_create
func daplgo_pz_create(h C.uintptr_t, out *C.uintptr_t) C.DAT_RETURN {
	return with(h, func(a *ia) error {
		if err := clearOut(out, 2); err != nil {
			return err
		}
		inner, err := a.NewPZ()
		if err == nil {
			*out, err = a.newHandle(&pz{PZ: inner}, C.DAT_HANDLE_TYPE_PZ, inner)
		}
		return err
	})
}

//export daplgo_pz_query
func daplgo_pz_query(h C.uintptr_t, out *C.DAT_PZ_PARAM) C.DAT_RETURN {
	return with(h, func(z *pz) error {
		if out == nil {
			return badArgument(3)
		}
		storePointer(&out.ia_handle, z.ia.publicHandle())
		return nil
	})
}

//export daplgo_pz_free
func daplgo_pz_free(h C.uintptr_t) C.DAT_RETURN { return with(h, free[*pz]) }

// An lmr's local key is the index of its handle, so a post finds it without a search.
type lmr struct {
	header
	*dapl.LMR
	zone       handle
	memoryType C.DAT_MEM_TYPE
	region     handle // as the program described it
	rights     C.DAT_MEM_PRIV_FLAGS
}

func (l *lmr) cleanup() { *regionAt(l.index) = direct.Region{} }

//export daplgo_lmr_create
func daplgo_lmr_create(h C.uintptr_t, kind C.DAT_MEM_TYPE, region C.uintptr_t, size C.DAT_VLEN, zone C.uintptr_t,
	rights C.DAT_MEM_PRIV_FLAGS, addressing C.DAT_VA_TYPE, out *C.uintptr_t,
	localKey *C.DAT_LMR_CONTEXT, remoteKey *C.DAT_RMR_CONTEXT, registeredSize *C.DAT_VLEN, registeredAddress *C.DAT_VADDR,
) C.DAT_RETURN {
	return with(h, func(a *ia) error {
		z, zoneErr := lookupIn[*pz](a, zone)
		memory, regionErr := a.memoryOf(kind, region, size)
		if err := cmp.Or(zoneErr, regionErr, clearOut(out, 8)); err != nil {
			return err
		}
		if addressing != C.DAT_VA_TYPE_VA {
			return errorf(modelNotSupported, "register memory: zero-based addresses are not supported; use DAT_VA_TYPE_VA")
		}
		access := accessOf(rights)
		if start := addressOf(memory); a.Attributes().Transport == "soft" && protected(start, uint64(len(memory)), access&^dapl.RemoteRead != 0) {
			return errorf(dapl.InvalidParameter, "register %d bytes at %#x: part of the range is mapped without the rights asked for; ask only to read it", len(memory), start)
		}
		inner, err := z.Register(memory, access)
		if err != nil {
			return err
		}
		l := &lmr{LMR: inner, zone: zone, memoryType: kind, region: region, rights: rights}
		if *out, err = a.newHandle(l, C.DAT_HANDLE_TYPE_LMR, inner); err != nil {
			return err
		}
		*regionAt(l.index) = inner.Share()
		store(localKey, C.DAT_LMR_CONTEXT(l.index))
		store(remoteKey, C.DAT_RMR_CONTEXT(inner.Remote(0).Key))
		store(registeredSize, C.DAT_VLEN(len(memory)))
		store(registeredAddress, C.DAT_VADDR(inner.Remote(0).Addr))
		return nil
	})
}

func (a *ia) memoryOf(kind C.DAT_MEM_TYPE, region handle, size C.DAT_VLEN) ([]byte, error) {
	switch {
	case kind == C.DAT_MEM_TYPE_LMR:
		other, err := lookupIn[*lmr](a, region)
		if err != nil {
			return nil, err
		}
		return other.Bytes(), nil
	case kind != C.DAT_MEM_TYPE_VIRTUAL:
		return nil, errorf(modelNotSupported, "register memory: type %d is not supported; use DAT_MEM_TYPE_VIRTUAL", kind)
	case size == 0 || size > math.MaxInt:
		return nil, badArgument(4)
	case !mapped(uintptr(region), uintptr(size)):
		return nil, errorf(dapl.InvalidParameter, "register %d bytes at %#x: part of the range is not mapped", size, region)
	}
	return unsafe.Slice(*member[*byte](&region), size), nil
}

func addressOf(memory []byte) uint64 {
	return uint64(uintptr(unsafe.Pointer(unsafe.SliceData(memory))))
}

func accessOf(rights C.DAT_MEM_PRIV_FLAGS) (access dapl.Access) {
	if rights&C.DAT_MEM_PRIV_LOCAL_WRITE_FLAG != 0 {
		access |= dapl.LocalWrite
	}
	if rights&C.DAT_MEM_PRIV_REMOTE_READ_FLAG != 0 {
		access |= dapl.RemoteRead
	}
	if rights&(C.DAT_MEM_PRIV_REMOTE_WRITE_FLAG|C.DAT_IB_MEM_PRIV_REMOTE_ATOMIC) != 0 {
		access |= dapl.RemoteWrite
	}
	return access
}

//export daplgo_lmr_query
func daplgo_lmr_query(h C.uintptr_t, out *C.DAT_LMR_PARAM) C.DAT_RETURN {
	return with(h, func(l *lmr) error {
		size, start := C.DAT_VLEN(len(l.Bytes())), l.Remote(0)
		if err := storeRequired(out, 3, C.DAT_LMR_PARAM{
			mem_type: l.memoryType, length: size, mem_priv: l.rights,
			lmr_context: C.DAT_LMR_CONTEXT(l.index), rmr_context: C.DAT_RMR_CONTEXT(start.Key),
			registered_size: size, registered_address: C.DAT_VADDR(start.Addr),
		}); err != nil {
			return err
		}
		storePointer(&out.ia_handle, l.ia.publicHandle())
		storePointer(&out.pz_handle, l.zone)
		storePointer(&out.region_desc, l.region)
		return nil
	})
}

//export daplgo_lmr_free
func daplgo_lmr_free(h C.uintptr_t) C.DAT_RETURN { return with(h, free[*lmr]) }

//export daplgo_lmr_sync_rdma_read
func daplgo_lmr_sync_rdma_read(h C.uintptr_t, iov *C.DAT_LMR_TRIPLET, n C.DAT_VLEN) C.DAT_RETURN {
	return daplgo_lmr_sync_rdma_write(h, iov, n)
}

// Memory is coherent with the adapter on the supported platforms, so only the arguments need checking.
//
//export daplgo_lmr_sync_rdma_write
func daplgo_lmr_sync_rdma_write(h C.uintptr_t, iov *C.DAT_LMR_TRIPLET, n C.DAT_VLEN) C.DAT_RETURN {
	return with(h, func(*ia) error {
		segments, err := appendSegments(nil, C.DAT_COUNT(min(n, math.MaxInt32)), iov)
		for _, s := range segments {
			if s.Length > 0 && (s.LMR == nil || s.Offset < 0 || s.Offset > len(s.LMR.Bytes())-s.Length) {
				return badArgument(2)
			}
		}
		return err
	})
}
