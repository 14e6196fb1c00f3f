"""The only code that writes LLVM's intermediate representation (IR), or calls llvmlite."""
