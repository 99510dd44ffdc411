// C++ names of each kind.
#define KEEP __attribute__((noipa, used))

namespace shapes
{
struct Box {
	KEEP Box();
	KEEP int area(int scale) const;
	KEEP int operator()(int value);
	int side;
};

Box::Box() : side(2)
{
}

int Box::area(int scale) const
{
	return side * side * scale;
}

int Box::operator()(int value)
{
	return side + value;
}

KEEP int grow(int value)
{
	return value + 2;
}

KEEP int grow(const char *text, unsigned long size)
{
	return text[size];
}

template <typename Number> KEEP Number twice(Number value)
{
	return value + value;
}
template long twice<long>(long);

[[gnu::abi_tag("v2")]] KEEP int tagged()
{
	return 7;
}
} // namespace shapes

namespace
{
KEEP int hidden(int value)
{
	return value ^ 5;
}
} // namespace
