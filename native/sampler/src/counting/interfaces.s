# Patches the interface in r3, which a wrapped function has returned: a clone or a context is in no
# list, and need not have been copied from a patched table. A slot gets a stub only if it holds the very
# target of that stub. A listed interface may need it too: opening clib4 stores over its string functions.
#
# r25 has the wrapper's flags, r26 is the interface, r27 counts the routes, r28 is a stub and r29 its route.
routine hieronymus_stubs_interface
    push 48, 25
    mr 25, 28
    mr. 26, 3
    beq- 9f
    lwz 3, {exec}(30)
    call_method {forbid}
    lwz 27, {slot_routes_used}(30)
    lwz 28, {slot_stubs}(30)
    lwz 29, {routes}(30)
1:  addic. 27, 27, -1
    blt 8f
    lwz 7, {target}(29)
    lwz 0, 0(29)
    cmplw 0, 7
    beq 6f
    lhz 5, {position}(29)
    lwz 0, {positive_size}(26)
    addi 6, 5, 4
    cmplw 6, 0
    bgt 6f
    lwzx 6, 26, 5
    cmplwi 6, 0
    beq 6f
    cmplw 6, 7
    beq 2f

    # A route of contexts takes its target from the first of them.
    cmplwi 7, 0
    bne+ 6f
    lhz 0, {is_of_contexts}(29)
    cmplwi 0, 0
    beq 6f
    andis. 0, 25, {gives_context} >> 16
    beq 6f
    .irp field, {entry}, {bypass}, {after_entry}, {target}
    stw 6, \field(29)
    .endr

2:  lwz 3, {exec}(30)
    mr 4, 26
    mr 6, 28
    call_method {set_method}
    cmplwi 3, 0
    beq- 5f

    # A shared slot has lacked its stub. Calls may have been missed if the library has another user
    # than this task and the profiler.
    andis. 0, 25, {gives_context} >> 16
    bne 6f
    lwz 0, {interface_flags}(26)
    andi. 0, 0, {cloned}
    bne 6f
    lwz 3, {library_base}(26)
    cmplwi 3, 0
    beq 6f
    lhz 0, {open_count}(3)
    cmplwi 0, 2
    ble 6f
5:  addi 3, 30, {refused}
    increment 3, 4
6:  addi 28, 28, {slot_stub_bytes}
    addi 29, 29, {route_bytes}
    b 1b
8:  lwz 3, {exec}(30)
    call_method {permit}
9:  pop 48, 25
    blr
