# Patches the interface in r3, which a wrapped function has returned: a clone is in no list, and need
# not have been copied from a patched table. A slot gets a stub only if it holds the very target of
# that stub.
routine hieronymus_stubs_interface
    push 32, 26
    mr. 26, 3
    beq- 9f
    lwz 27, {slot_routes_used}(30)
    lwz 28, {slot_stubs}(30)
    lwz 29, {routes}(30)
2:  addic. 27, 27, -1
    blt 9f
    lwz 7, {target}(29)
    lwz 0, 0(29)
    cmplw 0, 7
    beq 3f
    lhz 5, {position}(29)
    lwz 0, {positive_size}(26)
    addi 6, 5, 4
    cmplw 6, 0
    bgt 3f
    lwzx 0, 26, 5
    cmplw 0, 7
    bne+ 3f
    lwz 3, {exec}(30)
    mr 4, 26
    mr 6, 28
    call_method {set_method}
    cmplwi 3, 0
    bne+ 3f
    addi 3, 30, {refused}
    increment 3, 4
3:  addi 28, 28, {slot_stub_bytes}
    addi 29, 29, {route_bytes}
    b 2b
9:  pop 32, 26
    blr
