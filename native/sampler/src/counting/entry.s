# What happens as a function is entered: the call is counted, or ends a game frame. These routines
# know no signature, and so leave every register and the stack as they found them.

# The frame of a stub, which holds r0, the return addresses and the registers from r18 on.
.set entry_r0, 8
.set entry_returns, 12
.set entry_frame, (entry_returns + 4 * {count_returns} + 4 * 14 + 15) & -16

# The pattern of a slot's stub. It puts the address of its route in r11, and jumps to the handler.
routine hieronymus_stubs_slot_pattern
    lis 11, 0
    lwzu 0, 0(11)
    mtctr 0
    bctr

# The pattern of the stub of a function's first instruction, which falls into its tail. The word that
# takes the return address is put back too, because the caller of `_mcount` is using it.
routine hieronymus_stubs_code_pattern
    stwu 1, -entry_frame(1)
    stmw 18, entry_frame - 4 * 14(1)
    stw 0, entry_r0(1)
    lwz 19, entry_frame + 4(1)
    mflr 0
    stw 0, entry_frame + 4(1)
routine hieronymus_stubs_code_pattern_route
    lis 31, 0
    addi 31, 31, 0
    bl .
    lwz 0, entry_frame + 4(1)
    mtlr 0
    stw 19, entry_frame + 4(1)
    lwz 0, entry_r0(1)
    lmw 18, entry_frame - 4 * 14(1)
    addi 1, 1, entry_frame
.org hieronymus_stubs_code_pattern + 4 * {code_stub_words}

# The handler of a slot whose calls are counted or end frames.
routine hieronymus_stubs_slot
    pass_ignored_task
    mr 12, 0
    push entry_frame, 18
    mr 31, 11
    mr 29, 12
    lwz 30, {shared}(31)
    mfcr 27
    bl act
leave_slot:
    mr 11, 31
    pop entry_frame, 18
    go_on {after_entry}

# What a code stub calls. It keeps CR in r27, and CTR in r26.
routine hieronymus_stubs_code
    mfcr 27
    mfctr 26
    lwz 30, {shared}(31)
    lwz 29, {system}(31)
    lwz 29, {this_task}(29)
    rlwinm 20, 29, 32 + 2 - {ignored_shift}, 20, 29
    lwzx 20, 30, 20
    subf 20, 29, 20
    cmplwi 20, 1
    beq- is_ignored
act:
    lwz 28, {actions}(31)
    andi. 0, 28, {counts}
    beq- counted
    add 25, 31, 29
    rlwinm 0, 28, 32 - {depth_shift}, {depth_shift}, 31
    cmplwi 0, 1
    beq direct
    mtctr 0
    walk entry_frame, entry_returns, 1
    b find_site
direct:
    lwz 0, entry_frame + 4(1)
only_r0:
    stw 0, entry_returns(1)
    add 25, 25, 0
    li 24, 4

# Finds the site of this route, task and callers, whose hash is in r25. A task that has slept here
# since an earlier run may link the sites into a circle, so the search is bounded.
find_site:
    lwz 0, {hash_factor}(30)
    mullw 25, 25, 0
    rlwinm 25, 25, {bucket_bits} + 2, 30 - {bucket_bits}, 29
    add 25, 25, 30
    lwz 23, {buckets}(25)
    li 21, 32
1:  cmplwi 23, 0
    beq- add_site
    lwz 0, {site_route}(23)
    cmplw 0, 31
    bne- 3f
    lwz 0, {site_task}(23)
    cmplw 0, 29
    bne- 3f
    lwz 0, {site_shape}(23)
    cmplw 0, 24
    bne- 3f
    srwi 0, 24, 2
    mtctr 0
    lwz 22, {site_before_returns}(23)
    addi 20, 1, entry_returns - 4
2:  lwzu 0, 4(22)
    lwzu 18, 4(20)
    cmplw 0, 18
    bdnzt 2, 2b
    bne- 3f
count:
    increment 23, 20
counted:
    andi. 0, 28, {ends_frame} | {wraps_code}
    bne- more
restore:
    mtctr 26
    mtcrf 255, 27
    blr
3:  lwz 23, {site_next}(23)
    addi 21, 21, -1
    cmpwi 21, 0
    bne+ 1b

# The fewer callers a site has, the longer there is room for it. It is put in its bucket only once it is
# whole. Two tasks may each add the same one, which the reader sums.
add_site:
    lwz 18, entry_returns(1)
    li 21, {deep_sites}
    cmplwi 7, 24, 4
    bne 7, 1f
    li 21, {direct_sites}
    cmplwi 18, 0
    bne 1f
    li 21, {site_count}
1:  addi 22, 30, {sites_used}
2:  lwarx 20, 0, 22
    cmplw 20, 21
    bge- no_room
    addi 23, 20, 1
    stwcx. 23, 0, 22
    bne- 2b
    mulli 20, 20, {site_bytes}
    lwz 23, {sites}(30)
    add 23, 23, 20
    stw 31, {site_route}(23)
    stw 29, {site_task}(23)
    stw 24, {site_shape}(23)
    srwi 0, 24, 2
    mtctr 0
    lwz 22, {site_before_returns}(23)
    addi 20, 1, entry_returns - 4
3:  lwzu 0, 4(20)
    stwu 0, 4(22)
    bdnz 3b
    addi 25, 25, {buckets}
4:  lwz 20, 0(25)
    stw 20, {site_next}(23)
    lwarx 0, 0, 25
    cmplw 0, 20
    bne- 4b
    stwcx. 23, 0, 25
    bne- 4b
    b count

# Tries again with the direct caller, and then with none.
no_room:
    add 25, 31, 29
    bne 7, direct
    li 0, 0
    cmplwi 18, 0
    bne only_r0
    addi 23, 30, {lost}
    b count

is_ignored:
    lwz 28, {actions}(31)
    andi. 0, 28, {wraps_all}
    beq+ restore
    li 28, {wraps_code}

# A function that is wrapped has a signature, by which r0, r11, r12 and CTR are free. So its code stub
# may be left as a slot's is.
more:
    andi. 0, 28, {wraps_code}
    beq 1f
    lwz 20, {routines}(30)
    addi 20, 20, leave_slot - hieronymus_stubs_slot_pattern
    mtlr 20
1:  andi. 0, 28, {ends_frame}
    beq restore

# Tells the reader that a game frame has ended.
.set frame_registers, {notice} + {least_notice_bytes}
.set frame_frame, (frame_registers + 4 * 11 + 4 + 15) & -16
    push frame_frame, 31
    .irp register, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12
    stw \register, frame_registers + 4 * (\register - 3)(1)
    .endr
    mfxer 0
    stw 0, frame_registers + 40(1)
    note_time {notice} + {notice_end}
    lwz 0, frame_frame + entry_frame + 4(1)
    stw 0, {notice} + {notice_returns}(1)
    li 0, 4
    stw 0, {notice} + {notice_shape}(1)
    li 3, {frame_end}
    li 4, {least_notice_bytes}
    li 5, 0
    bl post
    lwz 0, frame_registers + 40(1)
    mtxer 0
    .irp register, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12
    lwz \register, frame_registers + 4 * (\register - 3)(1)
    .endr
    pop frame_frame, 31
    b restore
