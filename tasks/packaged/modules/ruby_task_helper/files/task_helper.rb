# frozen_string_literal: true

require 'json'

# A Ruby task subclasses this, gives it a task method that takes the parameters as keywords, and calls run on the class.
class TaskHelper
  # A task raises this to fail with an error of its own kind.
  class Error < RuntimeError
    attr_reader :kind, :details, :issue_code

    def initialize(msg, kind, details = nil)
      super(msg)
      @kind = kind
      @details = details || {}
    end

    def to_h
      { 'kind' => kind, 'msg' => message, 'details' => details }
    end
  end

  # It is nil until the task has called debug.
  attr_reader :debug_statements

  # Notes something, to be shown if the task raises anything but an Error.
  def debug(statement)
    (@debug_statements ||= []).push(statement)
  end

  def task(_params = {})
    raise Error.new("the task's class has no 'task' method; give it one", 'tasklib/not-implemented')
  end

  class << self
    # Runs the task, and exits with status 1 if it fails. A result that is not a Hash is printed as text.
    def run
      # Parameters are UTF-8, whatever the target's locale is.
      parameters = walk_keys(JSON.parse($stdin.read.dup.force_encoding(Encoding::UTF_8)))
      helper = new
      result = helper.task(**parameters)
      $stdout.print(result.is_a?(Hash) ? JSON.generate(as_utf8(result)) : as_utf8(result.to_s))
    rescue Error => e
      end_with_error(e)
    rescue StandardError => e
      details = { 'backtrace' => e.backtrace }
      details['debug'] = helper.debug_statements if helper&.debug_statements
      end_with_error(Error.new(e.message, e.class.to_s, details))
    end

    # Copies data, with every key as a Symbol.
    def walk_keys(data)
      return data.map { |item| walk_keys(item) } if data.is_a?(Array)
      return data unless data.is_a?(Hash)

      data.map { |key, item| [key.to_sym, walk_keys(item)] }.to_h
    end

    private

    def end_with_error(error)
      fields = as_utf8(error.to_h)
      begin
        $stdout.print(JSON.generate('_error' => fields))
      rescue JSON::JSONError
        # The message matters more than details that JSON cannot hold.
        $stdout.print(JSON.generate('_error' => fields.merge('details' => { 'unprintable' => fields['details'].inspect })))
      end
      exit 1
    end

    # What a program printed may be in no encoding, or be marked as ASCII in the C locale. Bad bytes become U+FFFD.
    def as_utf8(data)
      case data
      when Hash then data.map { |key, item| [as_utf8(key), as_utf8(item)] }.to_h
      when Array then data.map { |item| as_utf8(item) }
      when String
        unmarked = [Encoding::BINARY, Encoding::US_ASCII].include?(data.encoding)
        (unmarked ? data.dup.force_encoding(Encoding::UTF_8) : data).encode(Encoding::UTF_8, invalid: :replace, undef: :replace).scrub
      else data
      end
    end
  end
end
