//! Throwaway databases for the tests.
