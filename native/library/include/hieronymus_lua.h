/* Makes each function of a Lua script a zone of hieronymus.library. For Lua 5.2 and later.
 *
 *     HieroOpen(IExec);
 *     lua_State *lua = luaL_newstate();
 *     HieroLuaAttach(lua);
 *
 * Include it in every file that calls lua_pcall, luaL_dofile, luaL_dostring or lua_resume. Lua does
 * not tell of the functions that an error or a yield leaves, so those calls are wrapped to end their
 * zones. All the states that are attached must be run by one task.
 *
 * With HIERONYMUS_DISABLE defined, it compiles away.
 */
#ifndef HIERONYMUS_LUA_H
#define HIERONYMUS_LUA_H

#include "hieronymus.h"

#ifdef __cplusplus
extern "C" {
#endif

#ifndef LUA_VERSION_NUM
#include "lua.h"
#endif
#if LUA_VERSION_NUM < 502
#error "hieronymus_lua.h needs Lua 5.2 or later: the hooks of 5.1 do not tell a tail call from a call"
#endif

#ifdef HIERONYMUS_DISABLE
#define HieroLuaAttach(lua) HIERO_GIVE_(0, (char *)(lua), 0)
#else

/* So many functions get names of their own. The slots are a power of two. */
#define HIERO_LUA_SLOTS_ 2048
#define HIERO_LUA_MOST_FUNCTIONS_ 1536
#define HIERO_LUA_CLOSURES_ 1024
/* Deeper calls count for the call around them. */
#define HIERO_LUA_MOST_CALLS_ 128

/* A function is known by its place in the source. Its closures' addresses may be used again. */
struct HieroLuaFunction {
    int first_line, last_line;
    char source[LUA_IDSIZE];
    char zone[64]; /* empty in a free slot */
};

/* A call that is under way. */
struct HieroLuaCall {
    lua_State *thread;
    const void *record; /* Lua's own for the call */
    unsigned depth;     /* of the zones around it */
    int is_zone;        /* a C function is none */
};

/* A closure that has been called before. It is forgotten when Lua frees it. */
struct HieroLuaClosure {
    const void *address;
    const char *zone; /* null for a C function */
};

struct HieroLuaState {
    unsigned call_count, function_count;
    /* The states' own allocator. If they have several, closures are not remembered. */
    lua_Alloc allocate;
    int has_other_allocator;
    struct HieroLuaClosure closures[HIERO_LUA_CLOSURES_];
    /* The outermost first. A coroutine's calls follow those of the thread that has resumed it. */
    struct HieroLuaCall calls[HIERO_LUA_MOST_CALLS_];
    struct HieroLuaFunction functions[HIERO_LUA_SLOTS_];
};

/* Weak, so that all source files share one. */
extern struct HieroLuaState hiero_lua_ __attribute__((weak));
struct HieroLuaState hiero_lua_;

/* Copies a text's last `most` bytes, and returns where the copy ends. */
static __inline__ char *hiero_lua_append_(char *to, const char *text, int most) {
    const char *end = text;
    while (*end)
        end++;
    for (text = end - text > most ? end - most : text; text < end;)
        *to++ = *text++;
    *to = 0;
    return to;
}

/* Such as "draw game.lua:12". Lua tells only what a caller calls a function, so the first one decides. */
static __inline__ void hiero_lua_name_(char *zone, lua_State *lua, lua_Debug *call) {
    char line[12], *first = line + sizeof line - 1, *to = zone;
    unsigned rest = (unsigned)call->linedefined;
    for (*first = 0; rest; rest /= 10)
        *--first = (char)('0' + rest % 10);
    if (*first)
        *--first = ':';
    lua_getinfo(lua, "n", call);
    if (call->name && call->linedefined)
        to = hiero_lua_append_(hiero_lua_append_(to, call->name, 28), " ", 1);
    to = hiero_lua_append_(to, call->short_src, 63 - (int)(to - zone) - (int)(line + sizeof line - 1 - first));
    if (hiero_lua_append_(to, first, sizeof line) == zone)
        hiero_lua_append_(zone, "?", 1);
}

/* The name of a call's zone, or null for a C function. */
static __attribute__((noinline, unused)) const char *hiero_lua_zone_(lua_State *lua, lua_Debug *call) {
    unsigned slot;
    lua_getinfo(lua, "S", call);
    if (call->what[0] == 'C')
        return 0;
    for (slot = (unsigned)call->linedefined * 37 + (unsigned)call->lastlinedefined;; slot++) {
        struct HieroLuaFunction *function = &hiero_lua_.functions[slot % HIERO_LUA_SLOTS_];
        const char *known = function->source, *given = call->short_src;
        if (!function->zone[0]) {
            if (hiero_lua_.function_count >= HIERO_LUA_MOST_FUNCTIONS_)
                return "(other Lua functions)";
            hiero_lua_.function_count++;
            function->first_line = call->linedefined;
            function->last_line = call->lastlinedefined;
            hiero_lua_append_(function->source, given, LUA_IDSIZE - 1);
            hiero_lua_name_(function->zone, lua, call);
            return function->zone;
        }
        if (function->first_line == call->linedefined && function->last_line == call->lastlinedefined)
            for (; *known == *given; known++, given++)
                if (!*known)
                    return function->zone;
    }
}

static __inline__ struct HieroLuaClosure *hiero_lua_closure_(const void *address) {
    return &hiero_lua_.closures[(size_t)address / 8 % HIERO_LUA_CLOSURES_];
}

static __attribute__((unused)) void *hiero_lua_allocate_(void *data, void *block, size_t old_size, size_t size) {
    if (!size && hiero_lua_closure_(block)->address == block)
        hiero_lua_closure_(block)->address = 0;
    return hiero_lua_.allocate(data, block, old_size, size);
}

/* The same for a call that has just begun. Asking Lua takes longer than all the rest, so it is asked once
 * for each closure. In the versions that are known, a call's record begins with the address of the
 * stack slot that holds its closure, and that slot with the closure's address. */
static __inline__ const char *hiero_lua_remembered_zone_(lua_State *lua, lua_Debug *call) {
#if LUA_VERSION_NUM <= 505 && !defined(LUA_NANTRICK)
    if (!hiero_lua_.has_other_allocator) {
        const void *address = **(const void *const *const *)(const void *)call->i_ci;
        struct HieroLuaClosure *closure = hiero_lua_closure_(address);
        if (closure->address != address) {
            closure->zone = hiero_lua_zone_(lua, call);
            closure->address = address;
        }
        return closure->zone;
    }
#endif
    return hiero_lua_zone_(lua, call);
}

static __inline__ void hiero_lua_enter_(lua_State *lua, const void *record, const char *zone) {
    unsigned count = hiero_lua_.call_count;
    if (count < HIERO_LUA_MOST_CALLS_) {
        struct HieroLuaCall *entry = &hiero_lua_.calls[count];
        hiero_lua_.call_count = count + 1;
        entry->thread = lua;
        entry->record = record;
        entry->depth = HieroGetZoneDepth();
        entry->is_zone = zone != 0;
        if (zone)
            HieroBeginZone(zone);
    }
}

/* Ends all calls but the outermost `count`, with any zones that their C functions have left open. */
static __inline__ void hiero_lua_keep_(unsigned count) {
    if (count < hiero_lua_.call_count) {
        HieroUnwindZones(hiero_lua_.calls[count].depth);
        hiero_lua_.call_count = count;
    }
}

/* Makes the call at a level of Lua's stack the innermost one. It has `record`, which is null if there
 * is no such level. Returns 0 if the call is too deep to be followed. */
static __attribute__((noinline, unused)) int hiero_lua_catch_up_(lua_State *lua, int level, const void *record) {
    const struct HieroLuaCall *calls = hiero_lua_.calls;
    unsigned count = hiero_lua_.call_count, at;
    int levels = level;
    lua_Debug call;
    /* An error, a tail call or a yield has ended the calls inside it. */
    for (at = count; at; at--)
        if (calls[at - 1].record == record && calls[at - 1].thread == lua) {
            hiero_lua_keep_(at);
            return 1;
        }
    if (record && count == HIERO_LUA_MOST_CALLS_)
        return 0;
    /* A coroutine goes on, or a script that was running when it was attached. */
    while (at < count && calls[at].thread != lua)
        at++;
    hiero_lua_keep_(at);
    while (lua_getstack(lua, levels, &call))
        levels++;
    while (levels-- > level && hiero_lua_.call_count < HIERO_LUA_MOST_CALLS_ && lua_getstack(lua, levels, &call))
        hiero_lua_enter_(lua, call.i_ci, hiero_lua_zone_(lua, &call));
    return levels < level;
}

static __inline__ int hiero_lua_reach_(lua_State *lua, int level, const void *record) {
    unsigned count = hiero_lua_.call_count;
    if (count && hiero_lua_.calls[count - 1].record == record && hiero_lua_.calls[count - 1].thread == lua)
        return 1;
    return hiero_lua_catch_up_(lua, level, record);
}

static __attribute__((unused)) void hiero_lua_hook_(lua_State *lua, lua_Debug *event) {
    const void *record = event->i_ci;
    lua_Debug other;
    int level = 1;
    if (event->event == LUA_HOOKRET) {
        if (hiero_lua_reach_(lua, 0, record) && hiero_lua_.calls[--hiero_lua_.call_count].is_zone)
            HieroEndZone();
        return;
    }
#if LUA_VERSION_NUM < 504
    /* The function is about to take the place of its caller, and that one's record. */
    if (event->event == LUA_HOOKTAILCALL && lua_getstack(lua, level++, &other))
        record = other.i_ci;
#endif
    if (hiero_lua_reach_(lua, level, lua_getstack(lua, level, &other) ? other.i_ci : 0))
        hiero_lua_enter_(lua, record, hiero_lua_remembered_zone_(lua, event));
}

/* Call it after HieroOpen. It takes the place of any other hook, and is inherited by the coroutines that
 * are made from now on. It also wraps the state's allocator, so call lua_setallocf before it, if at all.
 * Without hieronymus.library 1.1 or later it does nothing, and returns 0. */
static __inline__ int HieroLuaAttach(lua_State *lua) {
    void *data;
    lua_Alloc allocate = lua_getallocf(lua, &data);
    if (!HIERO_HAS_1_1_)
        return 0;
    if (!hiero_lua_.allocate)
        hiero_lua_.allocate = allocate;
    if (allocate == hiero_lua_.allocate)
        lua_setallocf(lua, hiero_lua_allocate_, data);
    else if (allocate != hiero_lua_allocate_)
        hiero_lua_.has_other_allocator = 1;
    lua_sethook(lua, hiero_lua_hook_, LUA_MASKCALL | LUA_MASKRET, 0);
    return 1;
}

#define HIERO_LUA_GUARD_(call)                         \
    __extension__({                                    \
        unsigned hiero_count_ = hiero_lua_.call_count; \
        int hiero_status_ = call;                      \
        hiero_lua_keep_(hiero_count_);                 \
        hiero_status_;                                 \
    })
#define lua_pcallk(...) HIERO_LUA_GUARD_((lua_pcallk)(__VA_ARGS__))
#define lua_resume(...) HIERO_LUA_GUARD_((lua_resume)(__VA_ARGS__))

#endif /* HIERONYMUS_DISABLE */

#ifdef __cplusplus
}
#endif

#endif
