/* Calls a function with r1 at `stack`, as a coroutine library does. */
#include "amiga.h"

void call_on(void (*function)(void), uint32 *stack);
__asm__(".text\n .globl call_on\n .type call_on,@function\n"
        "call_on: stwu 1,-16(1)\n mflr 0\n stw 0,20(1)\n stw 31,12(1)\n mr 31,1\n"
        "mtctr 3\n mr 1,4\n bctrl\n"
        "mr 1,31\n lwz 31,12(1)\n lwz 0,20(1)\n mtlr 0\n addi 1,1,16\n blr\n"
        ".size call_on,.-call_on");
