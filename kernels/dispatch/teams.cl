/* Teams of lanes, which share the rays of one texel or patch. After a small edit a GPU has lanes to spare,
 * and a launch lasts as long as the one with the most rays. On a processor, a team is a single lane.
 *
 * Every lane of a work-group must reach each function here that returns a result of several lanes. A crew is
 * a whole work-group, so it need not keep in step with any other. */

#ifdef ON_CPU
#define TEAM_SIZE 1
#define CREW_SIZE 1
#else
#define TEAM_SIZE GPU_TEAM_SIZE
#define CREW_SIZE GPU_CREW_SIZE
#endif

/* Returns the lane's number within its team. */
INLINE uint team_member(void)
{
#ifdef ON_CPU
    return 0;
#else
    return (uint)get_local_id(0) % TEAM_SIZE;
#endif
}

/* Deals out the set bits to the members in turn, and returns those of this lane. */
INLINE uint team_share(uint bits)
{
#ifndef ON_CPU
    for (uint rank = 0, left = bits; left; left &= left - 1, rank++)
        bits ^= rank % TEAM_SIZE == team_member() ? 0 : left & -left;
#endif
    return bits;
}

/* Returns the union of the bits of the `size` lanes that this one is among. */
INLINE uint lanes_unite(const kernel_globals *kg, uint bits, uint size)
{
#ifndef ON_CPU
    uint own = (uint)get_local_id(0);
    kg->histogram[own] = bits;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint i = 0; i < size; i++)
        bits |= kg->histogram[own - own % size + i];
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    return bits;
}

INLINE uint team_unite(const kernel_globals *kg, uint bits)
{
    return lanes_unite(kg, bits, TEAM_SIZE);
}

/* Returns whether the condition holds in any team of the work-group. */
INLINE bool teams_any(const kernel_globals *kg, bool condition)
{
    return lanes_unite(kg, condition, (uint)get_local_size(0));
}

/* Returns whether this lane has its team's least cost, which must not be negative. The first member wins a
 * tie. */
INLINE bool team_is_cheapest(const kernel_globals *kg, float cost)
{
    bool is_cheapest = true;
#ifndef ON_CPU
    uint own = (uint)get_local_id(0);
    kg->histogram[own] = as_uint(cost);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint i = 0; i < TEAM_SIZE; i++)
        is_cheapest &= as_uint(cost) + (i < team_member()) <= kg->histogram[own - team_member() + i];
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    return is_cheapest;
}

/* Sums a value over the team, in a fixed order. */
INLINE float4 team_sum(const kernel_globals *kg, float4 value)
{
#ifndef ON_CPU
    uint own = (uint)get_local_id(0);
    kg->shared[own] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    value = 0;
    for (uint i = 0; i < TEAM_SIZE; i++)
        value += kg->shared[own - team_member() + i];
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    return value;
}

INLINE uint crew_member(void)
{
    return CREW_SIZE > 1 ? (uint)get_local_id(0) : 0;
}

/* Returns the value that one member of the crew has. */
INLINE float4 crew_take(const kernel_globals *kg, float4 value, uint member)
{
#ifndef ON_CPU
    if (crew_member() == member)
        kg->shared[0] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    value = kg->shared[0];
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    return value;
}
