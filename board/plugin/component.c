/* A CoreSight component's identity, software lock and claim tags. */
#include "component.h"

#define CORESIGHT_CLASS 0xb105900d
#define NONSECURE_DEBUG_ALLOWED 0xaf
#define UNLOCK_KEY 0xc5acce55
#define LOCK_PRESENT 0x1
#define LOCK_CLOSED 0x2
#define CLAIM_TAGS 0xf
#define CLAIM_SELF_HOSTED 0x2

/* An identity takes four registers, with a byte in each. */
static void set_identity(struct component *component, unsigned offset, uint32_t identity)
{
	for (unsigned i = 0; i < sizeof(identity); i++)
		set_register(component, offset + i * sizeof(uint32_t), identity >> 8 * i & 0xff);
}

void component_init(struct component *component, void *registers, uint32_t part, uint32_t type)
{
	component->visible = registers;
	set_identity(component, PIDR0, part);
	set_identity(component, CIDR0, CORESIGHT_CLASS);
	set_register(component, DEVTYPE, type);
	set_register(component, AUTHSTATUS, NONSECURE_DEBUG_ALLOWED);
	set_register(component, CLAIMSET, CLAIM_TAGS);
	set_register(component, LSR, LOCK_PRESENT | LOCK_CLOSED);
}

uint32_t component_take_write(struct component *component, unsigned offset)
{
	uint32_t value = component->visible[offset / sizeof(uint32_t)];

	set_register(component, offset, get_register(component, offset));
	return value;
}

bool component_manage(struct component *component, unsigned offset, uint32_t value)
{
	uint32_t claimed = get_register(component, CLAIMCLR);

	switch (offset) {
	case LAR:
		set_register(component, LSR,
			     LOCK_PRESENT | (value == UNLOCK_KEY ? 0 : LOCK_CLOSED));
		return true;
	case CLAIMSET:
		set_register(component, CLAIMCLR, claimed | (value & CLAIM_TAGS));
		return true;
	case CLAIMCLR:
		set_register(component, CLAIMCLR, claimed & ~value);
		return true;
	default:
		return false;
	}
}

bool component_is_locked(const struct component *component)
{
	return get_register(component, LSR) & LOCK_CLOSED;
}

bool component_is_claimed(const struct component *component)
{
	return get_register(component, CLAIMCLR) & CLAIM_SELF_HOSTED;
}
