// HttpClient on libcurl. Loading it takes longer than a small local query, so it is not linked.
#include "base/error.h"
#include "storage/remote/http.h"

#ifndef PARKA_HAS_CURL

namespace parka {

std::shared_ptr<const HttpClient> MakeHttpClient(HttpSettings /*settings*/) {
  Fail(ErrorCode::kUnsupported,
       "S3, WebHDFS and HTTP need libcurl, and this Parka was built without its headers. Install "
       "libcurl4-openssl-dev (Debian, Ubuntu) or libcurl-devel (Fedora), then Parka again");
}

}  // namespace parka

#else

#include <curl/curl.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <exception>
#include <mutex>
#include <utility>
#include <vector>

#include "base/interrupt_scope.h"
#include "base/shared_library.h"
#include "base/text.h"
#include "storage/remote/store_options.h"

namespace parka {
namespace {

// Earlier versions ignore x-amz-content-sha256 when they sign, so that S3 rejects the signature.
constexpr unsigned kSigningVersionMin = 0x075700;
constexpr std::chrono::seconds kGraceAfterInterrupt(1);
constexpr size_t kHeadersMax = 256;
constexpr long kTransferBytes = 256 << 10;

class Curl {
 public:
  static const Curl& Get() {
    static const Curl curl;
    return curl;
  }

  decltype(&curl_version_info) version_info;
  decltype(&curl_easy_init) init;
  decltype(&curl_easy_reset) reset;
  decltype(&curl_easy_cleanup) cleanup;
  decltype(&curl_easy_setopt) setopt;
  decltype(&curl_easy_perform) perform;
  decltype(&curl_easy_getinfo) getinfo;
  decltype(&curl_easy_strerror) strerror;
  decltype(&curl_slist_append) append;
  decltype(&curl_slist_free_all) free_list;

 private:
  Curl() {
    const SharedLibrary library({FirstSet({Environment("PARKA_LIBCURL"), "libcurl.so.4"})},
                                "S3, WebHDFS and HTTP need libcurl",
                                "Install libcurl4 (Debian, Ubuntu) or libcurl (Fedora)");
    decltype(&curl_global_init) global_init = nullptr;
    library.Find(global_init, "curl_global_init");
    library.Find(version_info, "curl_version_info");
    library.Find(init, "curl_easy_init");
    library.Find(reset, "curl_easy_reset");
    library.Find(cleanup, "curl_easy_cleanup");
    library.Find(setopt, "curl_easy_setopt");
    library.Find(perform, "curl_easy_perform");
    library.Find(getinfo, "curl_easy_getinfo");
    library.Find(strerror, "curl_easy_strerror");
    library.Find(append, "curl_slist_append");
    library.Find(free_list, "curl_slist_free_all");
    if (const CURLcode code = global_init(CURL_GLOBAL_DEFAULT); code != CURLE_OK) {
      Fail(ErrorCode::kIo, "libcurl cannot start: ", strerror(code));
    }
  }
};

bool IsHopeless(CURLcode code) {
  return code == CURLE_UNSUPPORTED_PROTOCOL || code == CURLE_URL_MALFORMAT ||
         code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE ||
         code == CURLE_WRITE_ERROR;
}

// One request on one of libcurl's handles.
class Transfer {
 public:
  Transfer(CURL* handle, const HttpRequest& request) : handle_(handle), request_(request) {}
  ~Transfer() {
    curl_.reset(handle_);
    curl_.free_list(headers_);
  }
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;

  HttpResponse Run(const HttpSettings& settings) {
    SetConnection(settings);
    SetRequest();
    if (request_.signer) SetSigner(*request_.signer);
    SetCallbacks();
    const CURLcode code = curl_.perform(handle_);
    if (thrown_) std::rethrow_exception(thrown_);
    if (code != CURLE_OK) {
      const char* cause =
          code == CURLE_WRITE_ERROR ? "the answer is longer than it may be" : curl_.strerror(code);
      return {.failure = cause, .is_hopeless = IsHopeless(code)};
    }
    long status = 0;
    curl_.getinfo(handle_, CURLINFO_RESPONSE_CODE, &status);
    response_.status = static_cast<int>(status);
    return std::move(response_);
  }

 private:
  template <typename Value>
  void Set(CURLoption option, Value value) {
    if (const CURLcode code = curl_.setopt(handle_, option, value); code != CURLE_OK) {
      Fail(ErrorCode::kUnsupported, "libcurl refuses option ", option, ": ", curl_.strerror(code));
    }
  }

  void SetConnection(const HttpSettings& settings) {
    Set(CURLOPT_NOSIGNAL, 1L);
    Set(CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
    Set(CURLOPT_TCP_KEEPALIVE, 1L);
    Set(CURLOPT_BUFFERSIZE, kTransferBytes);
    Set(CURLOPT_CONNECTTIMEOUT_MS, long{settings.connect_timeout_ms});
    Set(CURLOPT_TIMEOUT_MS, long{request_.timeout_ms});
    Set(CURLOPT_LOW_SPEED_LIMIT, 1L);
    Set(CURLOPT_LOW_SPEED_TIME, long{(settings.stall_timeout_ms + 999) / 1000});
    if (!settings.ca_file.empty()) Set(CURLOPT_CAINFO, settings.ca_file.c_str());
    if (request_.bypasses_proxy) Set(CURLOPT_PROXY, "");
  }

  void SetRequest() {
    // libcurl would also open files, and much else.
    if (!request_.url.starts_with("http://") && !request_.url.starts_with("https://")) {
      Fail(ErrorCode::kInvalidArgument, "the address of a server must start with http or https");
    }
    // Without CURLOPT_PATH_AS_IS, under which later versions refuse to sign.
    Set(CURLOPT_URL, request_.url.c_str());
    Set(CURLOPT_USERAGENT, "parka");
    HttpHeaders headers = request_.headers;
    if (request_.method == "PUT" || request_.method == "POST") {
      Set(CURLOPT_POSTFIELDSIZE_LARGE, curl_off_t{std::ssize(request_.body)});
      Set(CURLOPT_POSTFIELDS, request_.body.empty() ? "" : request_.body.data());
      headers.emplace("content-type", "application/octet-stream");
    }
    Set(CURLOPT_NOBODY, long{request_.method == "HEAD"});
    Set(CURLOPT_CUSTOMREQUEST, request_.method.c_str());
    for (const auto& [name, value] : headers) {
      if (value.find_first_of("\r\n") != std::string::npos) {
        Fail(ErrorCode::kInvalidArgument, "the value for ", name, " holds a line break");
      }
      curl_slist* longer = curl_.append(headers_, Concat(name, ": ", value).c_str());
      if (longer == nullptr) throw std::bad_alloc();
      headers_ = longer;
    }
    Set(CURLOPT_HTTPHEADER, headers_);
  }

  void SetSigner(const AwsSigner& signer) {
    const curl_version_info_data& version = *curl_.version_info(CURLVERSION_FIRST);
    if (version.version_num < kSigningVersionMin) {
      Fail(ErrorCode::kUnsupported, "S3 needs libcurl 7.87 or later, and this is ", version.version,
           ". Update libcurl4, or set PARKA_LIBCURL to a newer libcurl.so.4");
    }
    Set(CURLOPT_AWS_SIGV4, Concat("aws:amz:", signer.region, ":", signer.service).c_str());
    Set(CURLOPT_USERNAME, signer.key_id.c_str());
    Set(CURLOPT_PASSWORD, signer.secret.c_str());
  }

  void SetCallbacks() {
    Set(CURLOPT_HEADERFUNCTION, OnBytes<&Transfer::AddHeader>);
    Set(CURLOPT_HEADERDATA, this);
    Set(CURLOPT_WRITEFUNCTION, OnBytes<&Transfer::AddBody>);
    Set(CURLOPT_WRITEDATA, this);
    Set(CURLOPT_XFERINFOFUNCTION, OnProgress);
    Set(CURLOPT_XFERINFODATA, this);
    Set(CURLOPT_NOPROGRESS, 0L);
    Set(CURLOPT_SOCKOPTFUNCTION, OnSocket);
  }

  bool AddHeader(std::string_view line) {
    if (line.starts_with("HTTP/")) response_.headers.clear();  // those of a 100, or of a proxy
    if (const size_t colon = line.find(':'); colon != std::string_view::npos) {
      response_.headers[ToLower(line.substr(0, colon))] = Trim(line.substr(colon + 1));
    }
    return response_.headers.size() <= kHeadersMax;
  }

  bool AddBody(std::string_view bytes) {
    std::string& body = response_.body;
    if (body.empty()) {
      const std::int64_t announced = ParseInt(response_.Header("content-length")).value_or(0);
      body.reserve(std::clamp<std::int64_t>(announced, 0, request_.answer_bytes_max));
    }
    body += bytes;
    return std::ssize(body) <= request_.answer_bytes_max;
  }

  // No exception may pass through libcurl.
  template <typename Body>
  bool Guarded(const Body& body) noexcept {
    try {
      return body();
    } catch (...) {
      thrown_ = std::current_exception();
      return false;
    }
  }

  template <bool (Transfer::*kAdd)(std::string_view)>
  static size_t OnBytes(char* bytes, size_t /*one*/, size_t count, void* self) {
    Transfer& transfer = *static_cast<Transfer*>(self);
    return transfer.Guarded([&] { return (transfer.*kAdd)({bytes, count}); }) ? count : 0;
  }

  static int OnProgress(void* self, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
    Transfer& transfer = *static_cast<Transfer*>(self);
    const bool goes_on = transfer.Guarded([&] {
      const auto elapsed = std::chrono::steady_clock::now() - transfer.start_;
      if (elapsed >= kGraceAfterInterrupt && IsInterrupted()) {
        Fail(ErrorCode::kInterrupted, "interrupted");
      }
      return !transfer.request_.is_called_off || !transfer.request_.is_called_off();
    });
    return goes_on ? 0 : 1;
  }

  static int OnSocket(void* /*unused*/, curl_socket_t socket, curlsocktype /*purpose*/) {
    fcntl(socket, F_SETFD, FD_CLOEXEC);
    return CURL_SOCKOPT_OK;
  }

  const Curl& curl_ = Curl::Get();
  CURL* const handle_;
  const HttpRequest& request_;
  const std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  curl_slist* headers_ = nullptr;
  HttpResponse response_;
  std::exception_ptr thrown_;
};

class CurlClient final : public HttpClient {
 public:
  explicit CurlClient(HttpSettings settings) : settings_(std::move(settings)) {}
  ~CurlClient() override { ForgetInherited(); }

  HttpResponse Send(const HttpRequest& request) const override {
    Handle handle = TakeHandle();
    HttpResponse response = Transfer(handle.get(), request).Run(settings_);
    const std::scoped_lock lock(mutex_);
    idle_.push_back(std::move(handle));
    return response;
  }

 private:
  // Each holds its own connections.
  using Handle = std::unique_ptr<CURL, decltype(&curl_easy_cleanup)>;

  // To use or even to close a parent's connection would garble it.
  void ForgetInherited() const {
    if (std::exchange(process_, getpid()) == getpid()) return;
    for (Handle& handle : idle_) std::ignore = handle.release();
    idle_.clear();
  }

  Handle TakeHandle() const {
    const std::scoped_lock lock(mutex_);
    ForgetInherited();
    if (idle_.empty()) idle_.emplace_back(curl_.init(), curl_.cleanup);
    Handle handle = std::move(idle_.back());
    idle_.pop_back();
    if (!handle) throw std::bad_alloc();
    return handle;
  }

  const Curl& curl_ = Curl::Get();
  const HttpSettings settings_;
  mutable std::mutex mutex_;
  mutable pid_t process_ = getpid();
  mutable std::vector<Handle> idle_;
};

}  // namespace

std::shared_ptr<const HttpClient> MakeHttpClient(HttpSettings settings) {
  return std::make_shared<CurlClient>(std::move(settings));
}

}  // namespace parka

#endif
