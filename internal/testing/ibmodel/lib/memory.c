// Protection domains and memory regions.

#include "model.h"

#include <sys/mman.h>

#undef ibv_reg_mr

struct ibv_pd *ibv_alloc_pd(struct ibv_context *context)
{
	struct pd *pd = allocate(sizeof *pd);
	pd->verbs.context = context;
	return &pd->verbs;
}

int ibv_dealloc_pd(struct ibv_pd *pd) { return 0; }

static uintptr_t page_start(const void *address) { return (uintptr_t)address & -(uintptr_t)getpagesize(); }

static size_t pages_size(const char *address, size_t length) { return roundup((uintptr_t)address + length, getpagesize()) - page_start(address); }

struct ibv_mr *ibv_reg_mr_iova2(struct ibv_pd *pd, void *address, size_t length, uint64_t iova, unsigned access)
{
	bool writable = access & IBV_ACCESS_LOCAL_WRITE;
	if (length == 0 || iova != (uintptr_t)address || (access & (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC) && !writable))
		return refuse(EINVAL);
	size_t size = pages_size(address, length);
	if (!lock_memory(pd->context, size))
		return refuse(ENOMEM);
	if (madvise((void *)page_start(address), size, writable ? MADV_POPULATE_WRITE : MADV_POPULATE_READ) != 0) { // as pinning does
		lock_memory(pd->context, -size);
		return refuse(EFAULT);
	}

	struct mr *mr = allocate(sizeof *mr);
	*mr = (struct mr){{.context = pd->context, .pd = pd, .addr = address, .length = length}, access};
	for (int tries = 0; tries < TABLE_SIZE; tries++) {
		struct mr *none = NULL;
		mr->verbs.lkey = mr->verbs.rkey = __atomic_add_fetch(&fabric->last_key, 1, __ATOMIC_RELAXED);
		if (__atomic_compare_exchange_n(&fabric->mrs[mr->verbs.lkey % TABLE_SIZE], &none, mr, false, __ATOMIC_RELEASE, __ATOMIC_RELAXED))
			return &mr->verbs;
	}
	lock_memory(pd->context, -size);
	return refuse(ENOMEM);
}

struct ibv_mr *ibv_reg_mr(struct ibv_pd *pd, void *address, size_t length, int access)
{
	return ibv_reg_mr_iova2(pd, address, length, (uintptr_t)address, access);
}

int ibv_dereg_mr(struct ibv_mr *mr)
{
	pthread_mutex_lock(&process_mutex); // no retry is under way
	lock(lock_of(mr->pd));
	STORE(fabric->mrs[mr->lkey % TABLE_SIZE], NULL);
	unlock(lock_of(mr->pd));
	pthread_mutex_unlock(&process_mutex);
	lock_memory(mr->context, -pages_size(mr->addr, mr->length));
	return 0;
}

// registered reports whether each segment lies in a region of the PD that grants the access.
bool registered(struct ibv_pd *pd, const struct ibv_sge *segments, int count, unsigned access)
{
	for (const struct ibv_sge *s = segments; s < segments + count; s++) {
		if (s->length == 0)
			continue;
		const struct mr *mr = LOAD(fabric->mrs[s->lkey % TABLE_SIZE]);
		if (!mr || mr->verbs.lkey != s->lkey || mr->verbs.pd != pd || (mr->access & access) != access)
			return false;
		uint64_t offset = s->addr - (uintptr_t)mr->verbs.addr;
		if (offset > mr->verbs.length || s->length > mr->verbs.length - offset)
			return false;
	}
	return true;
}
