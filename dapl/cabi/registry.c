/* The entry points that the DAT registry calls. They stay in C, so they work in a forked child too. */

#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "_cgo_export.h"

struct daplgo_cell daplgo_cells[DAPLGO_MAX_HANDLES] __attribute__((aligned(sizeof(struct daplgo_cell))));
struct daplgo_region daplgo_regions[DAPLGO_MAX_HANDLES];
int daplgo_forked;
__thread volatile int daplgo_borrowed;

/* Adapters are never freed, since stale handles point to their tables. The one loaded last is first. */
static struct daplgo_adapter *adapters;
static pthread_mutex_t adapters_lock = PTHREAD_MUTEX_INITIALIZER;

static void lock(void) { pthread_mutex_lock(&adapters_lock); }
static void unlock(void) { pthread_mutex_unlock(&adapters_lock); }

static void enter_child(void)
{
	daplgo_forked = 1;
	unlock();
}

__attribute__((constructor)) static void watch_for_fork(void) { pthread_atfork(lock, unlock, enter_child); }

static int describes(const struct daplgo_adapter *adapter, const DAT_PROVIDER_INFO *info)
{
	return strcmp(adapter->info.ia_name, info->ia_name) == 0 &&
	       adapter->info.dapl_version_major == info->dapl_version_major &&
	       adapter->info.dapl_version_minor == info->dapl_version_minor &&
	       adapter->info.is_thread_safe == info->is_thread_safe;
}

static struct daplgo_adapter *new_adapter(const DAT_PROVIDER_INFO *info, const char *params)
{
	struct daplgo_adapter *adapter = calloc(1, sizeof *adapter + strlen(params) + 1);
	if (adapter) {
		adapter->table = daplgo_table;
		adapter->table.device_name = adapter->info.ia_name;
		adapter->info = *info;
		adapter->params = strcpy((char *)(adapter + 1), params);
	}
	return adapter;
}

void dat_provider_init(const DAT_PROVIDER_INFO *info, const char *params)
{
	if (info->dapl_version_major != DAT_VERSION_MAJOR) {
		fprintf(stderr, "libdaplgo: open %s: its dat.conf entry is for DAT %u; write u2.0\n", info->ia_name,
			info->dapl_version_major);
		return;
	}
	params = params ? params : "";

	lock();
	struct daplgo_adapter **link = &adapters, *adapter;
	while ((adapter = *link) && !(describes(adapter, info) && strcmp(adapter->params, params) == 0))
		link = &adapter->next;
	if (adapter)
		*link = adapter->next;
	else
		adapter = new_adapter(info, params);
	if (adapter) {
		adapter->next = adapters;
		adapters = adapter;
	}
	unlock();

	if (adapter)
		dat_registry_add_provider(&adapter->table, &adapter->info);
}

void dat_provider_fini(const DAT_PROVIDER_INFO *info)
{
	lock();
	struct daplgo_adapter *adapter = adapters;
	while (adapter && !describes(adapter, info))
		adapter = adapter->next;
	unlock();

	if (adapter)
		dat_registry_remove_provider(&adapter->table, &adapter->info);
}

DAT_RETURN daplgo_open(const DAT_NAME_PTR name, DAT_COUNT async_length, DAT_EVD_HANDLE *async, DAT_IA_HANDLE *ia)
{
	if (daplgo_forked) {
		fprintf(stderr, "libdaplgo: open %s: the library does not survive fork; exec in the child, or fork before the first open\n", name);
		return DAPLGO_FORKED;
	}

	lock();
	struct daplgo_adapter *adapter = adapters;
	while (adapter && strcmp(adapter->info.ia_name, name) != 0)
		adapter = adapter->next;
	unlock();

	if (!adapter)
		return DAPLGO_ERROR(DAT_PROVIDER_NOT_FOUND, DAT_NAME_NOT_REGISTERED);
	return IN_GO(daplgo_ia_open(adapter, async_length, OUT_H(async), OUT_H(ia)));
}

void daplgo_call_agent(uintptr_t agent, uintptr_t data, uintptr_t evd)
{
	uint64_t mask = daplgo_enter_host();
	((DAT_AGENT_FUNC)agent)((DAT_PVOID)data, (DAT_EVD_HANDLE)evd);
	daplgo_leave_host(mask);
}

/* libdat2 exports this for providers, but installs no header for it. It translates IA handles in either direction. */
extern DAT_RETURN dats_get_ia_handle(DAT_IA_HANDLE from, DAT_IA_HANDLE *to);

uintptr_t daplgo_public_handle(uintptr_t ia)
{
	DAT_IA_HANDLE public = DAT_HANDLE_NULL;
	dats_get_ia_handle((DAT_IA_HANDLE)ia, &public);
	return (uintptr_t)public;
}
