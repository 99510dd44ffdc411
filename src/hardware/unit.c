/* A trace unit's ID registers, read from its folder in sysfs or from a copy of that. */
#include "hardware/unit.h"

#include "base/error.h"
#include "base/util.h"
#include "hardware/sysfs.h"

#include <unistd.h>

enum {
	ETE_ARCHITECTURE = 0x5a13, /* TRCDEVARCH bits 15:0 */
	PTM_MAJOR_VERSION = 3,	   /* ETMIDR bits 11:8 */
};

enum cstrace_protocol protocol_of_etmidr(uint32_t etmidr)
{
	return bits(etmidr, 11, 8) == PTM_MAJOR_VERSION ? CSTRACE_PTM : CSTRACE_ETMV3;
}

int unit_read_register(uint32_t *value, const char *folder, const char *name)
{
	int64_t number;

	if (!read_number(PATH_OF("%s/%s", folder, name), &number) || number < 0 ||
	    number > UINT32_MAX)
		return fail(ENODEV, "%s/%s is missing, or does not hold a register's value", folder,
			    name);
	*value = number;
	return 0;
}

static int read_etmv3(struct cstrace_unit *unit, const char *folder)
{
	if (unit_read_register(&unit->etmidr, folder, "mgmt/etmidr") ||
	    unit_read_register(&unit->etmccer, folder, "mgmt/etmccer"))
		return -ENODEV;
	unit->protocol = protocol_of_etmidr(unit->etmidr);
	return 0;
}

static int read_etmv4(struct cstrace_unit *unit, const char *folder)
{
	int64_t architecture = 0; /* old kernels do not give it */

	if (unit_read_register(&unit->trcidr0, folder, "trcidr/trcidr0") ||
	    unit_read_register(&unit->trcidr1, folder, "trcidr/trcidr1") ||
	    unit_read_register(&unit->trcidr2, folder, "trcidr/trcidr2") ||
	    unit_read_register(&unit->trcidr8, folder, "trcidr/trcidr8"))
		return -ENODEV;
	read_number(PATH_OF("%s/mgmt/trcdevarch", folder), &architecture);
	unit->trcdevarch = architecture;
	unit->protocol =
		bits(unit->trcdevarch, 15, 0) == ETE_ARCHITECTURE ? CSTRACE_ETE : CSTRACE_ETMV4;
	return 0;
}

int unit_read(struct cstrace_unit *unit, const char *folder)
{
	*unit = (struct cstrace_unit){0};
	if (access(PATH_OF("%s/mgmt/etmidr", folder), F_OK) == 0)
		return read_etmv3(unit, folder);
	return read_etmv4(unit, folder);
}
