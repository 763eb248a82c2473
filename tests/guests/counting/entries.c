/* `entries ROUNDS` calls functions that begin with each kind of instruction, and checks what they do.
 * With 0 rounds it never ends. OTHER makes another build of the same size. */
#include "amiga.h"

#ifdef OTHER
#define SEVEN "8"
#else
#define SEVEN "7"
#endif

#define FUNCTION(name, body)                                                                       \
    int name();                                                                                    \
    __asm__(".text; .globl " #name "; .type " #name ", @function\n" #name ": " body "\n"           \
            ".size " #name ", . - " #name)

int variable = 41;

FUNCTION(with_stwu, "stwu 1,-32(1); stw 3,8(1); lwz 3,8(1); addi 1,1,32; blr");
FUNCTION(with_mflr, "mflr 0; stw 0,4(1); stwu 1,-16(1); bl with_li; addi 1,1,16; lwz 0,4(1); mtlr 0; blr");
FUNCTION(with_li, "li 3," SEVEN "; blr");
FUNCTION(with_lis, "lis 9,variable@ha; lwz 3,variable@l(9); blr");
FUNCTION(with_load, "lwz 3,0(3); blr");
FUNCTION(with_compare, "cmpwi 3,0; li 3,1; beqlr; li 3,2; blr");
FUNCTION(with_jump, "b with_lis");
FUNCTION(with_return, "blr");
FUNCTION(with_nop, "nop; addi 3,3,1; blr");
FUNCTION(with_float, "fadd 1,1,1; stwu 1,-16(1); fctiwz 0,1; stfd 0,8(1); lwz 3,12(1); addi 1,1,16; blr");

/* These take what the ABI does not pass: CR, CTR, the carry, r0, r11 and r12. `pass` sets all of it. */
FUNCTION(with_branch, "bne 1,1f; li 3,1; blr; 1: li 3,2; blr");
FUNCTION(with_maybe_return, "beqlr 1; li 3,9; blr");
FUNCTION(with_indirect, "bctr");
FUNCTION(with_carry, "addze 3,3; blr");
FUNCTION(with_scratch, "add 3,0,11; add 3,3,12; blr");
FUNCTION(pass, "stwu 1,-16(1); mflr 0; stw 0,20(1); mtlr 4; lis 9,with_nop@ha; addi 9,9,with_nop@l; mtctr 9;"
               "cmpwi 1,3,0; addic 0,3,-1; li 0,100; li 11,20; li 12,3; blrl;"
               "lwz 0,20(1); mtlr 0; addi 1,1,16; blr");

/* As gcc's -Os does, the caller keeps its return address in r0 across the call, and in its slot before. */
FUNCTION(_savefpr_30, "stfd 30,-16(11)");
FUNCTION(_savefpr_31, "stfd 31,-8(11); blr");
FUNCTION(saves_floats, "mr 11,1; stwu 1,-32(1); mflr 0; li 9,55; stw 9,4(1); bl _savefpr_30; lwz 3,4(1);"
                       "mtlr 0; addi 1,1,32; blr");

/* None of these can be probed. */
FUNCTION(with_loop, "addi 3,3,-1; cmpwi 3,0; bne with_loop; blr");
FUNCTION(with_call, "bl with_li; trap");
FUNCTION(with_trap, "trap; blr");
extern const char with_text[];
__asm__(".text; .globl with_text\nwith_text: .ascii \"Hello!!\\0\"");

NOINLINE int encloses(int base) {
    NOINLINE int nested(int value) { return base + value; }
    return nested(1) + nested(2);
}

NOINLINE void one_round(void) {
    CHECK(with_stwu(5) == 5 && with_mflr() == *SEVEN - '0' && with_load(&variable) == 41);
    CHECK(with_compare(0) == 1 && with_compare(5) == 2 && with_jump() == 41 && with_return(6) == 6);
    CHECK(with_float(2.5) == 5 && with_loop(3) == 0 && encloses(10) == 23 && saves_floats() == 55);
    CHECK(pass(0, with_branch) == 1 && pass(1, with_branch) == 2);
    CHECK(pass(0, with_maybe_return) == 0 && pass(1, with_maybe_return) == 9);
    CHECK(pass(4, with_indirect) == 5 && pass(0, with_scratch) == 123);
    CHECK(pass(0, with_carry) == 0 && pass(4, with_carry) == 5);
    CHECK(strcmp(with_text, "Hello!!") == 0);
}

int main(int argc, char **argv) {
    for (int rounds = number(argv[1]), round = 0; rounds == 0 || round < rounds; round++)
        one_round();
    return RETURN_OK;
}
