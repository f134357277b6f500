/*
 * Asks the real registry what it makes of $DAT_OVERRIDE. Built as a program, it
 * opens each name that is listed. Built with -DPROVIDER as a library, it is a
 * fake provider that prints the name and ia_params that it is loaded for.
 */
#include <stdio.h>

#include <dat2/udat.h>

#ifdef PROVIDER

void dat_provider_init(const DAT_PROVIDER_INFO *info, const char *params)
{
	printf("\nopened%c%s%c%s\n", 0, info->ia_name, 0, params);
}

#else

enum { MOST = 256 };

int main(void)
{
	static DAT_PROVIDER_INFO infos[MOST], *list[MOST];
	DAT_COUNT n = 0;
	for (int i = 0; i < MOST; i++)
		list[i] = &infos[i];
	dat_registry_list_providers(MOST, &n, list);

	for (int i = 0; i < n; i++) {
		DAT_EVD_HANDLE async = DAT_HANDLE_NULL;
		DAT_IA_HANDLE ia;
		dat_ia_open(infos[i].ia_name, 8, &async, &ia);
	}
	return 0;
}

#endif
