// Libraries that are loaded on first use. Linked in the ordinary way, libcurl, OpenSSL and their
// thirty dependencies would add over 10 ms to the start of every process, even one that needs none.
#pragma once

namespace lamella {

/// A shared library that stays loaded for good. Throws Unsupported if it or a function is missing.
class SharedLibrary {
 protected:
  /// The address of a function, which converts to a pointer of the function's type.
  struct Symbol {
    void* address;
    template <class Function>
    operator Function*() const {
      return reinterpret_cast<Function*>(address);
    }
  };

  /// `purpose`, such as "remote storage", is what errors say needs the library.
  SharedLibrary(const char* purpose, const char* name, int version);
  Symbol find(const char* name) const;

 private:
  const char* purpose_;
  void* handle_;
};

}  // namespace lamella
