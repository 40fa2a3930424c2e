// folding_fs STORE MOUNTPOINT: shows STORE as a Mac's disk would. A name keeps its spelling, is found in any
// letter case and Unicode form, and must be UTF-8. It is in C because it answers each of git's system calls.
#define _GNU_SOURCE
#define FUSE_USE_VERSION 31
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fuse.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <utf8proc.h>

typedef struct fuse_file_info *File;

static int store;

static char *fold(const char *name) {
  utf8proc_uint8_t *folded = NULL;
  utf8proc_map((const void *)name, 0, &folded, UTF8PROC_NULLTERM | UTF8PROC_DECOMPOSE | UTF8PROC_CASEFOLD);
  return (char *)folded;
}

// Writes the path as STORE spells it. A name that is not there stays as it was given.
static int find(const char *path, char *stored) {
  struct stat status;
  snprintf(stored, PATH_MAX, ".%s", path);
  if (!path[0] || fstatat(store, stored, &status, AT_SYMLINK_NOFOLLOW) == 0) return 0;
  if (errno != ENOENT) return -errno;

  const char *name = strrchr(path, '/') + 1;
  int error = find(strndupa(path, name - 1 - path), stored);
  if (error) return error;
  DIR *folder = fdopendir(openat(store, stored, O_RDONLY | O_DIRECTORY));
  if (!folder) return -ENOENT;
  char *wanted = fold(name);
  for (struct dirent *entry; wanted && (entry = readdir(folder));) {
    char *folded = fold(entry->d_name);
    if (folded && strcmp(folded, wanted) == 0) name = strdupa(entry->d_name);
    free(folded);
  }
  size_t end = strlen(stored);
  snprintf(stored + end, PATH_MAX - end, "/%s", name);
  error = wanted ? 0 : -EILSEQ;
  free(wanted);
  closedir(folder);
  return error;
}

static int answer(long result) { return result < 0 ? -errno : result; }

#define FIND(path, stored) \
  char stored[PATH_MAX];   \
  for (int error = find(path, stored); error;) return error

// Passes on a call about a path, or about an open file.
#define AT(call) \
  FIND(path, at); \
  return answer(call)
#define OPEN_OR_AT(open_call, call)   \
  if (file) return answer(open_call); \
  AT(call)

static int do_getattr(const char *path, struct stat *status, File file) {
  if (file) return answer(fstat(file->fh, status));
  char at[PATH_MAX];
  int error = find(path, at);
  if (error) return error == -EILSEQ ? -ENOENT : error;
  return answer(fstatat(store, at, status, AT_SYMLINK_NOFOLLOW));
}
static int do_chmod(const char *path, mode_t mode, File file) {
  OPEN_OR_AT(fchmod(file->fh, mode), fchmodat(store, at, mode, 0));
}
static int do_chown(const char *path, uid_t user, gid_t group, File file) {
  OPEN_OR_AT(fchown(file->fh, user, group), fchownat(store, at, user, group, AT_SYMLINK_NOFOLLOW));
}
static int do_utimens(const char *path, const struct timespec times[2], File file) {
  OPEN_OR_AT(futimens(file->fh, times), utimensat(store, at, times, AT_SYMLINK_NOFOLLOW));
}
static int do_truncate(const char *path, off_t size, File file) {
  if (file) return answer(ftruncate(file->fh, size));
  FIND(path, at);
  return fchdir(store) < 0 ? -errno : answer(truncate(at, size));
}
static int do_access(const char *path, int mode) { AT(faccessat(store, at, mode, 0)); }
static int do_mknod(const char *path, mode_t mode, dev_t device) { AT(mknodat(store, at, mode, device)); }
static int do_mkdir(const char *path, mode_t mode) { AT(mkdirat(store, at, mode)); }
static int do_unlink(const char *path) { AT(unlinkat(store, at, 0)); }
static int do_rmdir(const char *path) { AT(unlinkat(store, at, AT_REMOVEDIR)); }
static int do_symlink(const char *target, const char *path) { AT(symlinkat(target, store, at)); }
static int do_link(const char *source, const char *path) {
  FIND(source, from);
  AT(linkat(store, from, store, at, 0));
}
static int do_rename(const char *source, const char *path, unsigned flags) {
  FIND(source, from);
  FIND(path, to);
  if (strcmp(from, to) == 0) strcpy(strrchr(to, '/'), strrchr(path, '/'));  // only the spelling changes
  return answer(renameat2(store, from, store, to, flags));
}
static int do_readlink(const char *path, char *target, size_t size) {
  FIND(path, at);
  memset(target, 0, size);
  return readlinkat(store, at, target, size - 1) < 0 ? -errno : 0;
}

static int do_create(const char *path, mode_t mode, File file) {
  FIND(path, at);
  int descriptor = openat(store, at, file->flags, mode);
  file->fh = descriptor;
  return descriptor < 0 ? -errno : 0;
}
static int do_open(const char *path, File file) {
  int error = do_create(path, 0, file);
  // The kernel remembers a name that has since gone under another spelling. This makes it look again.
  return error == -ENOENT ? -ESTALE : error;
}
static int do_read(const char *, char *bytes, size_t size, off_t offset, File file) {
  return answer(pread(file->fh, bytes, size, offset));
}
static int do_write(const char *, const char *bytes, size_t size, off_t offset, File file) {
  return answer(pwrite(file->fh, bytes, size, offset));
}
static int do_release(const char *, File file) { return answer(close(file->fh)); }
static int do_statfs(const char *, struct statvfs *status) { return answer(fstatvfs(store, status)); }
static int do_readdir(const char *, void *list, fuse_fill_dir_t add, off_t, File file, enum fuse_readdir_flags) {
  DIR *folder = fdopendir(openat(file->fh, ".", O_RDONLY));
  if (!folder) return -errno;
  for (struct dirent *entry; (entry = readdir(folder));)
    add(list, entry->d_name, &(struct stat){.st_ino = entry->d_ino, .st_mode = DTTOIF(entry->d_type)}, 0, 0);
  return answer(closedir(folder));
}

static void *do_init(struct fuse_conn_info *connection, struct fuse_config *config) {
  connection->want &= ~(FUSE_CAP_READDIRPLUS | FUSE_CAP_AUTO_INVAL_DATA);
  config->use_ino = config->hard_remove = config->nullpath_ok = 1;
  // The kernel takes two spellings for two files, so it may remember names, but nothing about them.
  config->entry_timeout = 3600;
  config->attr_timeout = config->negative_timeout = 0;
  return NULL;
}

static const struct fuse_operations operations = {
    .init = do_init,       .getattr = do_getattr,   .chmod = do_chmod,     .chown = do_chown,
    .utimens = do_utimens, .truncate = do_truncate, .access = do_access,   .mknod = do_mknod,
    .mkdir = do_mkdir,     .unlink = do_unlink,     .rmdir = do_rmdir,     .symlink = do_symlink,
    .link = do_link,       .rename = do_rename,     .create = do_create,   .readlink = do_readlink,
    .open = do_open,       .read = do_read,         .write = do_write,     .release = do_release,
    .opendir = do_open,    .readdir = do_readdir,   .statfs = do_statfs,   .releasedir = do_release,
};

int main(int, char **arguments) {
  store = open(arguments[1], O_RDONLY | O_DIRECTORY);
  if (store < 0) return perror(arguments[1]), 1;
  umask(0);
  arguments[1] = "-s";
  return fuse_main(3, arguments, &operations, NULL);
}
