/* `scripted SCRIPT [HOOK]` runs a Lua file three times in a zone, and saves the zones as zones.csv. HOOK is `none`, `empty`,
 * or `late` for the script to call `attach` itself. */
#include "amiga.h"
#include "hieronymus_lua.h"
#include "lauxlib.h"
#include "lualib.h"

extern int failed_checks;
static char script[16384];

static void *allocate(void *unused, void *block, size_t old_size, size_t size) {
    if (size)
        return realloc(block, size);
    free(block);
    return NULL;
}

/* Lua 5.2 reads every number with this. The scripts have only whole ones. */
double strtod(const char *text, char **end) {
    int value = 0;
    for (; *text >= '0' && *text <= '9'; text++)
        value = 10 * value + *text - '0';
    *end = (char *)text;
    return value;
}

static void empty_hook(lua_State *lua, lua_Debug *event) {}

static int attach(lua_State *lua) {
    CHECK(HieroLuaAttach(lua));
    return 0;
}

/* Takes so many hundredths of a second on the usual simulator. */
static int work(lua_State *lua) {
    burn(1000000 * (uint32)lua_tointeger(lua, 1));
    return 0;
}

static int fail_in_zone(lua_State *lua) {
    HIERO_BEGIN("native");
    return lua_error(lua);
}

/* Resumes a coroutine from C, and then works in the caller's zone. */
static int resume_and_work(lua_State *lua) {
#if LUA_VERSION_NUM >= 504
    int results;
    lua_resume(lua_tothread(lua, 1), lua, 0, &results);
#else
    lua_resume(lua_tothread(lua, 1), lua, 0);
#endif
    burn(5000000);
    return 0;
}

int main(int argc, char **argv) {
    const char *hook = argc > 2 ? argv[2] : "";
    BPTR file = IDOS->Open(argv[1], MODE_OLDFILE);
    int32 length = IDOS->Read(file, script, sizeof script);
    IDOS->Close(file);

    HieroOpen(IExec);
#if LUA_VERSION_NUM >= 505
    lua_State *lua = lua_newstate(allocate, NULL, 0);
#else
    lua_State *lua = lua_newstate(allocate, NULL);
#endif
    luaL_requiref(lua, "_G", luaopen_base, 1);
    luaL_requiref(lua, LUA_COLIBNAME, luaopen_coroutine, 1);
    lua_register(lua, "attach", attach);
    lua_register(lua, "work", work);
    lua_register(lua, "fail_in_zone", fail_in_zone);
    lua_register(lua, "resume_and_work", resume_and_work);
    if (strcmp(hook, "empty") == 0)
        lua_sethook(lua, empty_hook, LUA_MASKCALL | LUA_MASKRET, 0);
    else if (!*hook)
        attach(lua);
    for (int round = 0; round < 3; round++) {
        HIERO_BEGIN("update");
        CHECK(luaL_loadbuffer(lua, script, length, "@game.lua") == LUA_OK);
        lua_pcall(lua, 0, 0, 0);
        CHECK(HieroGetZoneDepth() == 1);
        HIERO_END();
    }
    lua_close(lua);
    HieroSaveZones("zones.csv");
    HieroClose(IExec);
    if (!failed_checks)
        print("Done.\n");
    return RETURN_OK;
}
