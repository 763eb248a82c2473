# What the packages refer to, but never call in these drivers. A call would crash the workload.

	.text
	.macro	UNUSED names:vararg
	.irp	name, \names
	.weak	\name
\name:
	.endr
	.endm

	UNUSED	__errno_location, fclose, feof, ferror, fflush, fopen64, fprintf, fputc, fputs, fread
	UNUSED	freopen64, fwrite, getc, printf, vprintf, stderr, stdin, stdout, strerror, localeconv
	UNUSED	isalnum, iscntrl, isgraph, ispunct, isspace, isxdigit, strstr, strtod
	UNUSED	fmod, frexp, ldexp, pow
	UNUSED	fopen, freopen, sprintf
	trap

	.section .note.GNU-stack
